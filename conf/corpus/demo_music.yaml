# Synthetic music-like recordings, rated over time.
_target_: jaxemo.corpora.demo.music
recordings: 12
seconds: 30
seed: 0
