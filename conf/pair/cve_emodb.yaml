# @package _global_
defaults:
  - override /source: cve
  - override /target: emodb
