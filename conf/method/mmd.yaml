# @package _global_
# Any net under a multi-kernel maximum mean discrepancy (Long et al., 2015): see docs/methods.md.
defaults:
  - override /model: mlp

method:
  _target_: jaxemo.transfer.mmd.MMD
  weight: 1.0
  warmup: 20  # epochs over which that rises, and before which training cannot stop
  kernels: 5  # Gaussians whose widths are an octave apart
  grid: {}  # the source's validation loss would only choose the lowest weight
