# @package _global_
# Domain-adversarial training (Ganin et al., 2016) of any net: see docs/methods.md.
defaults:
  - override /model: mlp

method:
  _target_: jaxemo.transfer.dann.DANN
  weight: 1.0  # of the reversed gradient
  warmup: 20  # epochs over which that rises, and before which training cannot stop
  units: 64  # of the discriminator
  grid: {}  # the source's validation loss would only choose the lowest weight
