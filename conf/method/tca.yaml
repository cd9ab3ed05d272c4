_target_: jaxemo.transfer.tca.TCA
dimension: 100
share: 1.0  # of the components
lam: 1.0  # smaller values match the domains' means more closely
kernel: linear  # or primal
unit_input: false  # true scales each row to length 1
unit_output: false
grid:
  lam: [0.01, 1.0]
  share: [0.1, 0.2, 0.5, 1.0]
