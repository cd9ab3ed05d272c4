# @package _global_
defaults:
  - override /source: demo_music
  - override /study: continuous
