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

# Two methods were published with their own classifiers.
classifiers:
  office_caltech/dtlc: {name: own, target: null}
  office_caltech/jdsc: {name: own, target: null}
model:
  _target_: ${oc.select:classifiers.${names.method}.target,jaxemo.models.nearest.Nearest}
names:
  model: ${oc.select:classifiers.${names.method}.name,nearest}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      pair: caltech_amazon,caltech_webcam,caltech_dslr,amazon_webcam,amazon_dslr,webcam_dslr
      direction: forward,back
      method: >-
        office_caltech/none, office_caltech/pca, office_caltech/tca, office_caltech/jda,
        office_caltech/tjm, office_caltech/bda, office_caltech/tlda, office_caltech/dtlc,
        office_caltech/jdsc
