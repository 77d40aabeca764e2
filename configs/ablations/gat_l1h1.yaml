# NSR-Graph with 1 x 1 layers x heads of graph attention (L1H1 of its Table 5).
#   dst fit --config nsr_graph_small.yaml --config ablations/gat_l1h1.yaml
model:
  init_args:
    gat_layers: 1
    gat_heads: 1
