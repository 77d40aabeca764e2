# Train on every GPU of the machine, under DDP. data.batch_tokens is for each device.
#   dst fit --config event_dst.yaml --config multi_gpu.yaml
trainer:
  devices: auto
  strategy: ddp
