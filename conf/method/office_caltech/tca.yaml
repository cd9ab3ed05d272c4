_target_: jaxemo.transfer.tca.TCA
dimension: 100
lam: 1.0
unit_input: false
unit_output: false
grid: {}
