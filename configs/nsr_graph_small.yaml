# NSR-Graph on a MiniLM encoder, in one pass and with the copy mechanism, on MultiWOZ 2.1. It trains on a laptop.
#   dst fit --config nsr_graph_small.yaml
model:
  class_path: dst.models.NSRGraph
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    encoder_lr: 2.0e-4
    head_lr: 1.0e-3
    node_identities: true
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.1"
    batch_tokens: 1280
trainer:
  max_epochs: 3
