_target_: jaxemo.features.psychoacoustic.Psychoacoustic
# A study keeps tempo and melody for music, and speech_rate and prosody for speech.
features: [loudness, sharpness, roughness, dissonance, flux, centroid, tempo, speech_rate, melody, prosody]
full_scale_db: 94.0  # dB SPL of a full-scale sine: one value for all files
dissonance_model: aures  # or hutchinson_knopoff
flux_scale: power  # or magnitude, unit_sum
glissando: 0.32
