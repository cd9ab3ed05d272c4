_target_: jaxemo.transfer.bda.BDA
dimension: 100
share: 1.0  # of the components
lam: 0.1  # smaller values match the means more closely
mu: 0.5  # 0 matches the domains' means alone, and 1 the classes' means alone
kernel: linear  # or primal
iterations: 10
labeller:  # of the target; or jaxemo.models.svm.SVM
  _target_: jaxemo.models.nearest.Nearest
grid:
  lam: [0.1, 1.0]
  mu: [0.0, 0.2, 0.5, 0.9]
