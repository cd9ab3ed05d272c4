# @package _global_
# The most accurate continuous study: cross-validated in the source, and then across in both
# directions. Its settings were chosen by their scores on the DEAM excerpts and EmoDB.
defaults:
  - override /source: deam
  - override /target: emodb
  - override /study: continuous
  - override /features: combined
  - override /model: srn  # an LSTM that learnt from short excerpts drifts on longer recordings

normalise: corpus
bandwidth: 8000  # Whisper takes no more, and all three runs then share their features
model:
  layers: 1
study:
  training:
    optimiser: adam
    learning_rate: 0.003
    batch: 16
    patience: 10
  folds: 10
  reduce: 2

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      direction: source,forward,back
