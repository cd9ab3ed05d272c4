# @package _global_
defaults:
  - override /source: demo_speech
  - override /target: demo_music
  - override /study: continuous
