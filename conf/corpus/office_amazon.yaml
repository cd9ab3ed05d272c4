# Image features, in data_root/office-caltech-surf. Use them with features=precomputed.
_target_: jaxemo.corpora.named.office.load
root: ${data_root}
part: amazon
