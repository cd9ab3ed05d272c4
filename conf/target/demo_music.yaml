defaults:
  - /corpus@_here_: demo_music
