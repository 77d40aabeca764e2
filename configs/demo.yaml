# Event-DST on the small synthetic corpus that the project generates: a few minutes on 2 cores.
#   dst fit --config demo.yaml
model:
  class_path: dst.models.EventDST
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    encoder_lr: 2.0e-4
    head_lr: 1.0e-3
data:
  class_path: dst.data.SyntheticDataModule
  init_args:
    batch_tokens: 512
trainer:
  max_epochs: 2
