_target_: jaxemo.models.svm.SVM
cost: 0.1  # C; docs/jiang2023.md says how it was chosen
