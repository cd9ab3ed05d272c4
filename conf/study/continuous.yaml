# @package _global_
# Coutinho et al. (2014): arousal and valence for each second. With no target, it cross-validates.
defaults:
  - override /features: psychoacoustic
  - override /method: none
  - override /model: lstm

normalise: source
study:
  _target_: jaxemo.studies.continuous.Protocol
  training:
    _target_: jaxemo.training.regression.Training
    weight_range: 0.1  # of all first weights; null leaves them to the model
    optimiser: sgd  # or adam
    learning_rate: 0.001
    momentum: 0.9
    loss: squared  # or ccc, which wants batches
    batch: 1  # sequences in each update
    epochs: 2000  # at most
    patience: 20
    shift: null  # the SD of a random offset to each training sequence's inputs, as by another microphone
  folds: null  # one for each of up to 12 speakers or pieces, and else 5
  held_out_share: 0.2  # of the training speakers or pieces, on which a blind run stops and selects
  best: 5  # trials in the ensemble
  together: false  # true cross-validates in the target, with the source added to each fold
  wide: 64  # more features than this are reduced
  reduce: 8  # to a ridge regression on each rating, and then principal components
  context: null  # adds each input's mean over so many seconds either side; null is 10 if reduced
  method_rows: 2000  # seconds of each domain that a trial draws for its transfer method
  clip: 5.0  # the largest z-score
