# The transfer method's own classifier.
_target_: null
