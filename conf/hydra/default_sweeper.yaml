# A preset can override this choice, as it could not if config.yaml itself made it.
defaults:
  - override sweeper: grid
