defaults:
  - /corpus@_here_: ravdess_speech
