# @package _global_
defaults:
  - override /source: ravdess_speech
  - override /target: crema_d
