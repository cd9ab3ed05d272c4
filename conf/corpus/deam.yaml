# Music rated over time, in data_root/deam.
_target_: jaxemo.corpora.named.deam.load
root: ${data_root}
per_rater: false  # true standardises and averages the raters, in place of the published averages
delay: 0  # the raters' reaction time: ratings over time are moved this many seconds earlier
