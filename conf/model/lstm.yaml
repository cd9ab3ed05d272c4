_target_: jaxemo.models.regressor.Regressor
cell:
  _target_: jaxemo.models.cells.LSTM
  units: 12
layers: 2
