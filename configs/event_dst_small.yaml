# Event-DST on a MiniLM encoder, in one pass, on MultiWOZ 2.4. It trains on a laptop.
#   dst fit --config event_dst_small.yaml
model:
  class_path: dst.models.EventDST
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    encoder_lr: 2.0e-4
    head_lr: 6.0e-4
    lazy_layers: 4
    # Decoding, chosen on 2.4's dev split
    update_shift: 0.5
    slot_shifts: {attraction-name: 1.0, hotel-name: 1.0, restaurant-name: 1.0, hotel-internet: 1.0, hotel-parking: 1.0}
    dontcare_shift: 1.0
    surprise_weight: {attraction-type: 0.1, restaurant-food: 0.1, train-departure: 0.1, train-destination: 0.1}
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.4"
    batch_tokens: 1280
    vary: 0.25
    terse: 0.3
    editions: 5
trainer:
  max_epochs: 5
