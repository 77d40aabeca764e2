# The plan of `make ablations`. Every run gets the flags of `budget`, and its last checkpoint is tested.
# An overlay under `decoding` needs no training: it is applied to the full model's checkpoint.
budget:
  - --trainer.max_steps=1000
  - --model.lazy_layers=4
  - --data.vary=0
  - --data.terse=0
  - --trainer.limit_val_batches=0
seeds: [0]
studies:
  - recipe: event_dst_small.yaml
    gold: multiwoz-2.4/test
    overlays: [ablations/no_alignment.yaml, ablations/no_structure.yaml]
    decoding: [ablations/hard_decoding.yaml]
  - recipe: nsr_graph_small.yaml
    gold: multiwoz-2.1/test
    overlays: [ablations/no_graph.yaml, ablations/no_prompter.yaml]
