"""What a user sees while waiting."""

import sys
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    """Prints a line without breaking a progress bar."""
    tqdm.write(message)
    sys.stdout.flush()


def progress_bar(description: str, total: int | None, unit: str, **options: Any) -> tqdm:
    # A log file gets a line now and then, not ten a second.
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        mininterval=interval,
        maxinterval=interval,
        miniters=1,
        smoothing=0,
        dynamic_ncols=True,
        **options,
    )
