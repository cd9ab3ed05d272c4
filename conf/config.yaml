defaults:
  - hydra/default_sweeper
  - _self_
  - source: null
  - target: null
  - features: paralinguistic
  - optional usual_method: utcl  # only a name: a model may change it, as a method may the model
  - model: svm
  - fallback: null  # a study's own model, which gives way to one that the method brings
  - method: ${usual_method}
  - join: default
  - study: categorical
  - pair: given
  - launcher: null
  - experiment: null
  - override hydra/job_logging: stdout

sources: null  # several in place of source, by name or path: sources=[emodb,crema_d]
shots: 0  # labelled target segments of each class that join the training side
normalise: corpus  # or source or speaker; a study or a method may have another default
selection: blind  # oracle selects on test labels, as both papers do
trials: 20
seed: 0
direction: forward  # back swaps the corpora; source or target keeps that one alone
bandwidth: auto  # in Hz; auto is what all corpora share, and null is no limit
label_map: {}  # such as +label_map.excitement=happiness
data_root: null  # where named corpora lie; null is $JAXEMO_DATA, or else the user's cache folder
reuse: true  # copy an earlier run that had the same config, data and code
cache_layers: false  # true caches all of an encoder's layers in one pass, for a sweep over them

# What tables call each choice.
names:
  study: ${hydra:runtime.choices.study}
  features: ${hydra:runtime.choices.features}
  method: ${hydra:runtime.choices.method}
  model: ${hydra:runtime.choices.model}

hydra:
  job:
    name: jaxemo
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  job_logging:
    root:
      level: WARNING
  hydra_logging:
    loggers:
      fontTools:  # which would list every glyph of every PDF
        level: WARNING
  output_subdir: null  # a job writes .hydra/ itself, together with its results
  help:
    app_name: jaxemo run
    header: "jaxemo run [-m] [experiment=NAME] [KEY=VALUE ...]: runs a study. Alone, it runs the demo.\n--force replaces files that were edited, or that jaxemo did not write.\n"
