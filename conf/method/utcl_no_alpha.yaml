# The paper's ablation: UTCL without the term that aligns the reconstructions.
defaults: [utcl]
alpha: 0.0
grid:
  alpha: [0.0]
