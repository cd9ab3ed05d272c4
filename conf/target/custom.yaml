defaults:
  - /corpus@_here_: custom
