# Fine-tunes the `schema` model on your own schema and dialogue files. --data.val and --data.test are optional.
#   dst fit --config own_data.yaml --data.schema schema.yaml --data.train train.jsonl
model:
  class_path: dst.models.DescribedEventDST
  init_args:
    start_from: schema
    encoder_lr: 1.0e-4
    head_lr: 4.0e-4
    description_dropout: 0.1
    description_noise: 0.3
data:
  class_path: dst.data.FilesDataModule
  init_args:
    batch_tokens: 640
    vary: 0.25
trainer:
  max_epochs: 10
patience: 10
