# @package _global_
defaults:
  - override /source: office_webcam
  - override /target: office_dslr
