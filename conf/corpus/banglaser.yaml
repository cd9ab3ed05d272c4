# Acted Bangla speech, in data_root/banglaser.
_target_: jaxemo.corpora.multilingual.load
root: ${data_root}
name: banglaser
speakers: null  # a list keeps only those
