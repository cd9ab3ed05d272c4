_target_: jaxemo.models.svm.SVM
cost: null  # C; null is 0.1 across corpora and 1 within one: see docs/methods.md
