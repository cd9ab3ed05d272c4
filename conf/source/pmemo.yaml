defaults:
  - /corpus@_here_: pmemo
