_target_: jaxemo.models.nearest.Nearest
