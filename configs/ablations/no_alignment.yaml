# Event-DST without the semantic alignment loss (its Table 2).
#   dst fit --config event_dst_small.yaml --config ablations/no_alignment.yaml
model:
  init_args:
    alignment_weight: 0.0
