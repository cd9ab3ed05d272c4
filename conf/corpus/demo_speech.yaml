# Synthetic speech-like recordings, rated over time.
_target_: jaxemo.corpora.demo.speech
recordings: 12
seconds: 30
seed: 0
