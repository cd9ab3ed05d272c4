# jaxemo's sweeper. It has the settings of Hydra's basic one.
_target_: hydra_plugins.jaxemo_sweeper.GridSweeper
max_batch_size: null
params: null
