_target_: jaxemo.features.tonal.Tonal
