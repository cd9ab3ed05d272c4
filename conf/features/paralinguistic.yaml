_target_: jaxemo.features.paralinguistic.Paralinguistic
