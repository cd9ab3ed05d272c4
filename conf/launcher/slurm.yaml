# @package _global_
# Submits a multirun as a Slurm array. Needs the `launchers` extra.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    partition: null
    timeout_min: 120
    cpus_per_task: 4
    mem_gb: 16
    gpus_per_node: null
    array_parallelism: 32
