# Also send the metrics to Weights & Biases. Log in first, or add --wandb.offline true.
#   dst fit --config event_dst_small.yaml --config wandb.yaml
wandb:
  enabled: true
  project: dst
