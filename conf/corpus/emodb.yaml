# Acted German speech, in data_root/emodb.
_target_: jaxemo.corpora.emodb.load
root: ${data_root}
speakers: null  # a list keeps only those
