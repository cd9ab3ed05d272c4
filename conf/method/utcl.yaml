# UTCL with the updates as printed.
_target_: jaxemo.transfer.utcl.UTCL
dimension: 50
alpha: 1.0  # pulls the two domains' reconstructions together
beta: 0.1  # drops features
gamma: 1.0  # smooths over the graph
neighbours: 10  # their mean number at the start, which sets lambda
lam: null  # or lambda itself
iterations: 20
orthogonal: false
grid:
  alpha: [1.0, 10.0]
  beta: [0.1, 1.0]
  gamma: [0.1, 1.0]
