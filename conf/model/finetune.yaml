# @package _global_
# LoRA on an encoder's upper blocks, under a perceptron on its pooled layers: see docs/methods.md.
defaults:
  - mlp@model
  - override /features: whisper

model:
  _target_: jaxemo.models.finetune.FineTune
  blocks: 4  # that are adapted, up to the deepest of features.layers
  rank: 8
  alpha: 2.0  # over the rank, it scales the update
  crop: 0.6  # about the most of a segment that a training step leaves out
