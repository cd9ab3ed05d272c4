# @package _global_
# The paper's features and each encoder, under each kind of transfer, on the multilingual benchmark.
defaults:
  - multilingual

study:
  reduce: 150  # on thousands of features, UTCL would take hours

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: paralinguistic,whisper_small,wav2vec2
      method: none,utcl,dann,mmd,recommended
