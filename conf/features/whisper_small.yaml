# The features of `jaxemo label`.
defaults:
  - whisper

model: openai/whisper-small
layers: [4, 5, 6]
unit_states: true
