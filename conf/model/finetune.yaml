# @package _global_
# LoRA on an encoder's upper blocks, then a linear model on its pooled layers: see docs/methods.md.
defaults:
  - mlp@model
  - override /features: whisper

model:
  _target_: jaxemo.finetune.FineTune
  hidden: []  # of the head that trains the adapters; dropout acts on these units alone
  blocks: 4  # that are adapted, up to the deepest of features.layers
  rank: 8
  alpha: 2.0  # over the rank, it scales the update
  crop: 1.0  # seconds that a training step takes of each of features.window; 0 takes all
