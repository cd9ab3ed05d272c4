defaults:
  - /corpus@_here_: recola
