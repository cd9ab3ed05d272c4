_target_: jaxemo.transfer.dtlc.DTLC
dimension: 100
alpha: 1.0
lam: 1.0
grid: {}
