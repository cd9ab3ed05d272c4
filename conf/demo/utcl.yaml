# @package _global_
defaults:
  - override /source: demo_studio
  - override /target: demo_phone
  - override /method: utcl

study:
  reduce: 60
method:
  dimension: 20
