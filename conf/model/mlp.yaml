# Its training is set by study.training.
defaults:
  - override /usual_method@_global_.usual_method: none

_target_: jaxemo.models.mlp.MLP
hidden: [128, 64]  # units in each layer; [] is a linear model
dropout: 0.0
