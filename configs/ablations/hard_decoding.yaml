# Event-DST decoding by each turn's likeliest operation, as in the paper.
#   dst fit --config event_dst_small.yaml --config ablations/hard_decoding.yaml
model:
  init_args:
    decoding: hard
