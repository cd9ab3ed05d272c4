# @package _global_
# The multilingual benchmark: each of nine corpora, as a folder of 160 files, from the other eight.
defaults:
  - override /features: whisper_small
  - override /method: recommended

sources: [banglaser, nemo, korean, tess, turev, urdu, emodb, ravdess_speech, crema_d]
trials: 1  # only nets draw anything
study:
  per_class: 40
  calibrate: false  # only the checkpoints use it, and it costs three more fits
