# A W&B sweep over the laptop recipe's optimiser and losses, at one epoch a trial. It is no config for `dst fit`.
#   wandb sweep configs/wandb_sweep.yaml, and then the `wandb agent` command that this prints
method: bayes
metric: {name: val/joint_goal_accuracy, goal: maximize}
run_cap: 20
command: [dst, fit, --config=event_dst_small.yaml, --config=wandb.yaml, --trainer.max_epochs=1, --data.editions=1, "${args}"]
parameters:
  model.encoder_lr: {distribution: log_uniform_values, min: 5.0e-5, max: 4.0e-4}
  model.head_lr: {distribution: log_uniform_values, min: 2.0e-4, max: 2.0e-3}
  model.alignment_weight: {values: [0.0, 0.02, 0.1]}
  model.belief_share: {values: [0.0, 0.5, 0.8]}
