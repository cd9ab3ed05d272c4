# @package _global_
defaults:
  - override /source: office_amazon
  - override /target: office_dslr
