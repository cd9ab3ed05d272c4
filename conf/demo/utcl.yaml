# @package _global_
defaults:
  - override /source: demo_studio
  - override /target: demo_phone

study:
  reduce: 60
method:
  dimension: 20
