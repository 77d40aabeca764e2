# NSR-Graph with BERT-base for an encoder (its Table 4).
#   dst fit --config nsr_graph.yaml --config ablations/bert_encoder.yaml
model:
  init_args:
    encoder: google-bert/bert-base-uncased
