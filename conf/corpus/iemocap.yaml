# Acted English dialogues, in data_root/iemocap.
_target_: jaxemo.corpora.named.iemocap.load
root: ${data_root}
speakers: null  # a list keeps only those
