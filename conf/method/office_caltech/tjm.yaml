_target_: jaxemo.transfer.tjm.TJM
dimension: 20
lam: 1.0
unit_input: true
unit_output: false
grid: {}
