# Spontaneous French speech rated over time, in data_root/recola.
_target_: jaxemo.corpora.named.recola.load
root: ${data_root}
speakers: null  # a list keeps only those
delay: 0  # the raters' reaction time: ratings over time are moved this many seconds earlier
