# Acted English dialogues, in data_root/iemocap.
_target_: jaxemo.corpora.iemocap.load
root: ${data_root}
speakers: null  # a list keeps only those
