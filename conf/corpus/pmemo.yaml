# Pop choruses rated over time, in data_root/pmemo.
_target_: jaxemo.corpora.pmemo.load
root: ${data_root}
