# @package _global_
defaults:
  - override /source: ravdess_speech
  - override /target: ravdess_song

study:
  apart: true  # the same actors speak and sing
