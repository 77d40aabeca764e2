# NSR-Graph on a MiniLM encoder, in one pass and with the copy mechanism, on SGD. It trains on a laptop.
# No parameter is tied to a node, so it tracks services that training never saw.
#   dst fit --config nsr_graph_sgd.yaml
model:
  class_path: dst.models.NSRGraph
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    encoder_lr: 1.5e-4
    head_lr: 1.0e-3
data:
  class_path: dst.data.SGDDataModule
  init_args:
    batch_tokens: 1280
trainer:
  max_epochs: 1
