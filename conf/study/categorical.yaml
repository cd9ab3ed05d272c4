# @package _global_
# Jiang et al. (2023): an emotion class for each utterance of another corpus.
study:
  _target_: jaxemo.studies.categorical.Protocol
  classes: [anger, happiness, neutral, sadness]
  split: random  # speaker draws whole speakers; whole fits on every row and scores all the target
  train_share: 0.7
  apart: false  # true deals speakers who are in both corpora to one side in each trial
  reduce: null  # a number of principal components to keep before the method
  unit_length: true  # of the rows that the classifier is given
  clip: 5.0  # the largest z-score
  calibrate: true  # the checkpoint's probabilities, on held-out source speakers
  oracle_metric: accuracy
