defaults:
  - /corpus@_here_: deam
