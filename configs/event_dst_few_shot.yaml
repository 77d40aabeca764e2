# Fine-tunes the `schema` model on a share of MultiWOZ's training dialogues, with the settings of own_data.yaml.
#   dst fit --config event_dst_few_shot.yaml --data.train_fraction 0.01
model:
  class_path: dst.models.DescribedEventDST
  init_args:
    start_from: schema
    encoder_lr: 1.0e-4
    head_lr: 4.0e-4
    description_dropout: 0.1
    description_noise: 0.3
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.4"
    train_fraction: 0.01
    batch_tokens: 640
    vary: 0.25
trainer:
  max_epochs: 10
patience: 10
