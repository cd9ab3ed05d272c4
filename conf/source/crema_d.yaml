defaults:
  - /corpus@_here_: crema_d
