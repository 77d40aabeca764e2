# Event-DST on a MiniLM encoder, trained on your own schema and dialogue files.
#   dst fit --config own_data.yaml --data.schema schema.yaml --data.train train.jsonl --data.val val.jsonl --data.test test.jsonl
model:
  class_path: dst.models.EventDST
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    encoder_lr: 2.0e-4
    head_lr: 1.0e-3
data:
  class_path: dst.data.FilesDataModule
  init_args:
    batch_tokens: 512
    vary: 0.25
trainer:
  max_epochs: 20
patience: 8
