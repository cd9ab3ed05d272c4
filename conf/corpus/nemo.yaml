# Acted Polish speech, in data_root/nemo.
_target_: jaxemo.corpora.multilingual.load
root: ${data_root}
name: nemo
speakers: null  # a list keeps only those
