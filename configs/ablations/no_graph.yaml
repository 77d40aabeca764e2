# NSR-Graph without the recurrent state and the graph attention (its Table 5).
#   dst fit --config nsr_graph_small.yaml --config ablations/no_graph.yaml
model:
  init_args:
    graph: false
