_target_: jaxemo.transfer.jda.JDA
dimension: 100
share: 1.0  # of the components
lam: 1.0  # smaller values match the means more closely
kernel: linear  # or primal
iterations: 10
labeller:  # of the target; or jaxemo.models.svm.SVM
  _target_: jaxemo.models.nearest.Nearest
grid:
  lam: [0.01, 0.1, 1.0, 10.0]
  share: [0.3, 1.0]
