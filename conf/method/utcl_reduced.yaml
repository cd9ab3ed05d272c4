# @package _global_
# UTCL on 150 principal components, for thousands of features.
defaults:
  - utcl@method

study:
  reduce: 150
