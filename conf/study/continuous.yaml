# @package _global_
# Arousal and valence for each second, as in Coutinho et al. (2014). With no target, it cross-validates.
defaults:
  - parts/shared@study
  - parts/nets@study
  - override /features: psychoacoustic
  - override /method: none
  - override /model: lstm

normalise: source
study:
  _target_: jaxemo.studies.continuous.Protocol
  wide: 64  # more features than this are reduced
  reduce: 8  # to a ridge regression on each rating, and then principal components
  context: null  # adds each input's mean over so many seconds either side; null is 10 if reduced
  method_rows: 2000  # seconds of each domain that a trial draws for its transfer method
