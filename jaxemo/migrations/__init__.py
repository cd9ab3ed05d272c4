"""Builds today's parts from those of earlier checkpoint formats. `jaxemo.part_names` lists them."""
