# Acted Turkish words, in data_root/turev.
_target_: jaxemo.corpora.named.turev.load
root: ${data_root}
speakers: null  # a list keeps only those
