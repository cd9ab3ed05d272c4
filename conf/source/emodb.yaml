defaults:
  - /corpus@_here_: emodb
