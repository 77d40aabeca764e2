# NSR-Graph with the prompter's loss weighted 0.02, not 0.1 (its Table 6).
#   dst fit --config nsr_graph_small.yaml --config ablations/lambda_0.02.yaml
model:
  init_args:
    prompter_weight: 0.02
