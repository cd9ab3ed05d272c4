_target_: jaxemo.models.ridge.Ridge
penalty: null  # null takes, for each output, the one with the lowest leave-one-out error
