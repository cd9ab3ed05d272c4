# Pop choruses rated over time, in data_root/pmemo.
_target_: jaxemo.corpora.named.pmemo.load
root: ${data_root}
delay: 0  # the raters' reaction time: ratings over time are moved this many seconds earlier
