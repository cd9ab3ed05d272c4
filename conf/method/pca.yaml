_target_: jaxemo.transfer.pca.PCA
dimension: 100
share: 1.0  # of the components; the grid varies this, so that it compiles once
grid:
  share: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0]
