# @package _global_
defaults:
  - override /source: office_caltech
  - override /target: office_amazon
