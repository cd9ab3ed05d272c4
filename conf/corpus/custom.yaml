# Your own data: see docs/data.md.
_target_: jaxemo.corpora.custom.load
path: ???  # a manifest, a folder or a feature matrix
domain: speech  # or music
scale: [-1, 1]  # the lowest and the highest possible rating; null if there are no bounds
name: null  # in tables; by default that of the file or folder
speakers: null  # a list keeps only those
cast: custom  # corpora of one cast mean the same person by the same speaker id
delay: 0  # the raters' reaction time: ratings over time are moved this many seconds earlier
