# @package _global_
# A class for each segment, as in Jiang et al. (2023). With no target, it cross-validates.
defaults:
  - parts/shared@study

study:
  _target_: jaxemo.studies.categorical.Protocol
  classes: [anger, happiness, neutral, sadness]
  split: null  # random with a target, as in the paper, and whole when leaving one corpus out
  unit_length: true  # of the rows that the classifier is given
  calibrate: true  # the checkpoint's probabilities, on held-out training speakers
  oracle_metric: accuracy
