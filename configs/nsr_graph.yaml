# NSR-Graph as published: DialoGPT-small over two turns and the schema's string, on MultiWOZ 2.1, with no copying.
# The paper trained for two days on an A100. docs/models.md says what was taken where it contradicts itself.
#   dst fit --config nsr_graph.yaml
model:
  class_path: dst.models.NSRGraph
  init_args:
    encoder: microsoft/DialoGPT-small
    layout: window
    copy: false
    graph_size: 768
    max_output_tokens: 23
    encoder_lr: 1.0e-5
    head_lr: 1.0e-5
    weight_decay: 0.0
    warmup_steps: 300
    decay_share: 0.0
    encoder_dropout: 0.1
    dropout: 0.1
    token_masking: 0.0
    train_word_embeddings: true
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.1"
    batch_tokens: 6400  # About 32 turns
trainer:
  max_epochs: 115
  accumulate_grad_batches: 4
  gradient_clip_val: 10.0
patience: 10
