# @package _global_
# Runs a multirun's jobs side by side on this machine. Needs the `launchers` extra.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: 2  # each job already uses every core for its trials
