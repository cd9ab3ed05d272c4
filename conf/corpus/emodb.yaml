# Acted German speech, in data_root/emodb.
_target_: jaxemo.corpora.named.emodb.load
root: ${data_root}
speakers: null  # a list keeps only those
