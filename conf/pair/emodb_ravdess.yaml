# @package _global_
defaults:
  - override /source: emodb
  - override /target: ravdess_speech
