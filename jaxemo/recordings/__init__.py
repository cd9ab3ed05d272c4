"""The functions behind ``jaxemo features``, ``predict`` and ``adapt``, for users' recordings."""
