_target_: jaxemo.models.svm.SVM
cost: 1.0
