# Needs the `opensmile` extra, whose licence is for research only.
_target_: jaxemo.features.opensmile.OpenSmile
