# @package _global_
# Table IV of Coutinho et al. (2014): from each corpus to the other, with and without transfer.
defaults:
  - override /source: deam
  - override /target: emodb
  - override /study: continuous

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      direction: back,forward
      method: none,dae
