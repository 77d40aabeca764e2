# Event-DST with slots given by description, on a MiniLM encoder and SGD. It makes the `schema` model.
#   dst fit --config event_dst_sgd.yaml
model:
  class_path: dst.models.DescribedEventDST
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    encoder_lr: 2.0e-4
    head_lr: 6.0e-4
    decay_share: 0.45
    description_dropout: 0.25
    description_noise: 0.5
    reworded: true
    learn_values: false
    # Decoding, chosen on the dev split
    update_shift: 0.5
    none_shift: 0.5
data:
  class_path: dst.data.SGDDataModule
  init_args:
    batch_tokens: 1280
    vary: 0.2
    editions: 1
trainer:
  max_epochs: 1
