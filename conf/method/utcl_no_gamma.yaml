# The paper's ablation: UTCL without the graph.
defaults: [utcl, _self_]
gamma: 0.0
grid:
  gamma: [0.0]
