_target_: jaxemo.transfer.pca.PCA
dimension: 100
grid: {}
