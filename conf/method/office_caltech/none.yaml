_target_: jaxemo.transfer.none.NoTransfer
grid: {}
