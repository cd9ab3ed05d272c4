# UTCL with the constraints of Eq. 9 kept, so that the objective never rises.
defaults: [utcl, _self_]
orthogonal: true
