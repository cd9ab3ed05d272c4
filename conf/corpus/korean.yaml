# Acted Korean speech, in data_root/korean.
_target_: jaxemo.corpora.multilingual.load
root: ${data_root}
name: korean
speakers: null  # a list keeps only those
