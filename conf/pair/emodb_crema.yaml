# @package _global_
defaults:
  - override /source: emodb
  - override /target: crema_d
