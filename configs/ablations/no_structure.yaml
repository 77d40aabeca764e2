# Event-DST without the latent event, the slot interaction and the gate (its Table 2).
#   dst fit --config event_dst_small.yaml --config ablations/no_structure.yaml
model:
  init_args:
    structure: false
