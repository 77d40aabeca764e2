# NSR-Graph with 2 x 3 layers x heads of graph attention (L2H3 of its Table 5).
#   dst fit --config nsr_graph_small.yaml --config ablations/gat_l2h3.yaml
model:
  init_args:
    gat_layers: 2
    gat_heads: 3
