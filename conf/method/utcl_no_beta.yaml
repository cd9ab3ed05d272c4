# The paper's ablation: UTCL without the l2,1 norm.
defaults: [utcl, _self_]
beta: 0.0
grid:
  beta: [0.0]
