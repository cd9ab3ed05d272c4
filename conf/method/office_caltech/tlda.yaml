_target_: jaxemo.transfer.tlda.TLDA
lam: 1.0
ridge: 1.0
grid: {}
