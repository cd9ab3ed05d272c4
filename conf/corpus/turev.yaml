# Acted Turkish words, in data_root/turev.
_target_: jaxemo.corpora.multilingual.load
root: ${data_root}
name: turev
speakers: null  # a list keeps only those
