defaults:
  - /corpus@_here_: office_dslr
