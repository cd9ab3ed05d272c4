_target_: jaxemo.transfer.bda.BDA
dimension: 100
lam: 0.1
mu: 0.5
grid: {}
