# Joins each speaker's utterances into long recordings, for a continuous study.
seconds: 60  # about how long a recording lasts
# [arousal, valence] from -1 to 1, for utterances without ratings of their own. These are
# conventional places on the circumplex, not measurements. A class without a point is left out.
points:
  anger: [0.8, -0.6]
  boredom: [-0.7, -0.3]
  calm: [-0.6, 0.5]
  disgust: [0.2, -0.7]
  excitement: [0.8, 0.6]
  fear: [0.6, -0.7]
  frustration: [0.4, -0.5]
  happiness: [0.5, 0.8]
  neutral: [0.0, 0.0]
  sadness: [-0.6, -0.7]
  surprise: [0.8, 0.2]
