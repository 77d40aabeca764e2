# NSR-Graph with an untrained LSTM for an encoder (its Table 4).
#   dst fit --config nsr_graph.yaml --config ablations/lstm_encoder.yaml
model:
  init_args:
    recurrent_encoder: true
    layout: window
