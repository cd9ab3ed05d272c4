"""Tables, figures and one self-contained HTML page, from the folders of finished runs."""

from jaxemo.report.page import compose, merge, write_merged
from jaxemo.report.render import show, write

__all__ = ["compose", "merge", "show", "write", "write_merged"]
