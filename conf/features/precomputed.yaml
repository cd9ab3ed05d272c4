# The corpora's own columns or matrices, in place of features of their audio.
_target_: null
