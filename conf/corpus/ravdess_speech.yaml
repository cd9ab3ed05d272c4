# Acted English speech, in data_root/ravdess.
_target_: jaxemo.corpora.named.ravdess.speech
root: ${data_root}
speakers: null  # a list keeps only those
