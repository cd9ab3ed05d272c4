# @package _global_
# Table III of Coutinho et al. (2014): SRN against LSTM, cross-validated in each corpus alone.
defaults:
  - override /source: deam
  - override /target: emodb
  - override /study: continuous

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      direction: source,target
      model: srn,lstm
