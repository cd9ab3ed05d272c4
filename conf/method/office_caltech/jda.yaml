_target_: jaxemo.transfer.jda.JDA
dimension: 100
lam: 1.0
grid: {}
