# @package _global_
defaults:
  - override /source: iemocap
  - override /target: cve
