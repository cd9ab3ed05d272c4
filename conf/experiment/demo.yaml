# @package _global_
# Both studies on synthetic audio. It needs no download.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +demo: utcl,within,across,autoencoder
