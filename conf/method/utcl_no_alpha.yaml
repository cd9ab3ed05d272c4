# The paper's ablation: UTCL without the term that aligns the reconstructions.
defaults: [utcl, _self_]
alpha: 0.0
grid:
  alpha: [0.0]
