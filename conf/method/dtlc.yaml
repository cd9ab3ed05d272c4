_target_: jaxemo.transfer.dtlc.DTLC
dimension: 100
share: 1.0  # of the components
alpha: 1.0  # the weight of the hardest pairs
lam: 1.0  # the paper's beta
kernel: linear  # or primal
iterations: 10
labeller:  # of the target; or jaxemo.models.svm.SVM
  _target_: jaxemo.models.nearest.Nearest
grid:
  alpha: [0.1, 1.0]
  lam: [0.01, 0.1, 1.0, 10.0]
