_target_: jaxemo.models.regressor.Regressor
cell:
  _target_: jaxemo.models.cells.SRN
  units: 12
layers: 2
