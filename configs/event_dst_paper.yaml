# Event-DST as published: BERT-base encodes the full history again at every turn, on MultiWOZ 2.2.
# The paper gives no K, batch size or number of epochs; docs/models.md lists our choices.
#   dst fit --config event_dst_paper.yaml
model:
  class_path: dst.models.EventDST
  init_args:
    encoder: google-bert/bert-base-uncased
    layout: full_history
    recency_slopes: [0.0]
    operation_weight: 0.5
    alignment_weight: 0.02
    belief_share: 0.0
    decoding: hard
    encoder_lr: 1.0e-4
    head_lr: 1.0e-4
    weight_decay: 0.0
    dropout: 0.3
    encoder_dropout: 0.1
    token_masking: 0.0
    train_word_embeddings: true
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.2"
    batch_tokens: 4096
trainer:
  max_epochs: 10
