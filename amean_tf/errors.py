"""Failures that end with one message and no traceback."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path


class AmeanError(Exception):
    """A failure whose message says all that a user needs."""

    exit_status = 1


class UserError(AmeanError, ValueError):
    """A mistake in the settings or the data. The message names the cause and the cure."""

    exit_status = 2


def near_matches(word: str, known: Iterable[str]) -> str:
    """Returns a sentence to append to a message, or nothing if no name is close."""
    close = difflib.get_close_matches(word, list(known))
    return f" Did you mean {' or '.join(close)}?" if close else ""


def listing(names: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UserError(
            f"{what} cannot be '{value}'. Choose from: {', '.join(choices)}."
            + near_matches(value, choices)
        )


def require_path(path: Path) -> None:
    if path.exists():
        return
    missing = path
    while not missing.parent.exists():
        missing = missing.parent
    siblings = missing.parent.iterdir() if missing.parent.is_dir() else ()
    hint = near_matches(missing.name, (sibling.name for sibling in siblings))
    raise UserError(f"{path} does not exist.{hint}")
