# NSR-Graph without the prompter: the generator sees every turn (its Table 6).
#   dst fit --config nsr_graph_small.yaml --config ablations/no_prompter.yaml
model:
  init_args:
    prompter: false
