"""The one exception that jaxemo raises for input that a user can mend."""

from collections.abc import Sequence

_PROBLEMS_SHOWN = 50


class JaxemoError(Exception):
    """Bad input. The message names the cause; the command prints it without a traceback."""


def raise_together(heading: str, problems: Sequence[str]) -> None:
    """Raises one error that lists the problems, if there are any, so that one pass mends all."""
    if not problems:
        return
    lines = list(problems[:_PROBLEMS_SHOWN])
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines)} more")
    raise JaxemoError("\n  ".join([f"{heading}:", *lines]))
