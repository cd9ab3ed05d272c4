defaults:
  - /corpus@_here_: iemocap
