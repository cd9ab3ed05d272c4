# @package _global_
# The image benchmark on which the compared methods were published, under its own protocol.
defaults:
  - override /features: precomputed
  - override /model: nearest

trials: 1
study:
  classes: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  split: whole
  unit_length: false
  clip: .inf
  calibrate: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      pair: caltech_amazon,caltech_webcam,caltech_dslr,amazon_webcam,amazon_dslr,webcam_dslr
      direction: forward,back
      method: glob(office_caltech/*)
