defaults:
  - /corpus@_here_: cve
