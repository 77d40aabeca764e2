# nsr_graph_small.yaml, with the encoder starting from that of the shipped `multiwoz` model, on MultiWOZ 2.1.
#   dst fit --config nsr_graph_warm.yaml
model:
  class_path: dst.models.NSRGraph
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    encoder_from: multiwoz
    encoder_lr: 1.0e-4
    head_lr: 1.0e-3
    node_identities: true
    prompter_weight: 0.5
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.1"
    batch_tokens: 1280
trainer:
  max_epochs: 2
