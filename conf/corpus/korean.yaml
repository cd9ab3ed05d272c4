# Acted Korean speech, in data_root/korean.
_target_: jaxemo.corpora.named.korean.load
root: ${data_root}
speakers: null  # a list keeps only those
