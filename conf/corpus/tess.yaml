# Acted English words, in data_root/tess.
_target_: jaxemo.corpora.multilingual.load
root: ${data_root}
name: tess
speakers: null  # a list keeps only those
