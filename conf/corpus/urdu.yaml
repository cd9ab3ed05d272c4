# Urdu speech from talk shows, in data_root/urdu.
_target_: jaxemo.corpora.multilingual.load
root: ${data_root}
name: urdu
speakers: null  # a list keeps only those
