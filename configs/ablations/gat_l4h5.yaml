# NSR-Graph with 4 x 5 layers x heads of graph attention (L4H5 of its Table 5).
#   dst fit --config nsr_graph_small.yaml --config ablations/gat_l4h5.yaml
model:
  init_args:
    gat_layers: 4
    gat_heads: 5
