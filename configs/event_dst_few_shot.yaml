# Fine-tunes the `schema` model on a share of MultiWOZ's training dialogues, and trains as own_data.yaml does.
#   dst fit --config event_dst_few_shot.yaml --data.train_fraction 0.01
model:
  class_path: dst.models.DescribedEventDST
  init_args:
    start_from: schema
    encoder_lr: 1.0e-4
    head_lr: 4.0e-4
    description_dropout: 0.1
    description_noise: 0.3
    # Decoding, chosen on 2.4's dev split, whose labels are fuller than training's
    update_shift: 1.5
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
