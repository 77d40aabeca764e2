# Event-DST on BERT-base, in one pass, on MultiWOZ 2.4: the recipe for a 4090 or an A100.
#   dst fit --config event_dst.yaml
model:
  class_path: dst.models.EventDST
  init_args:
    encoder: google-bert/bert-base-uncased
    encoder_lr: 1.0e-4
    head_lr: 4.0e-4
    warmup_steps: 200
    # Decoding, chosen on 2.4's dev split
    update_shift: 0.5
    dontcare_shift: 1.0
    surprise_weight: {attraction-type: 0.1, restaurant-food: 0.1, train-departure: 0.1, train-destination: 0.1}
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.4"
    batch_tokens: 1536
    vary: 0.25
    terse: 0.3
    editions: 8
trainer:
  max_epochs: 8
patience: 5
