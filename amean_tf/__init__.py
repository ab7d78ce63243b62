"""Blending-target domain adaptation in Keras."""

from typing import TYPE_CHECKING, Any

from amean_tf.errors import AmeanError, UserError

if TYPE_CHECKING:
    from amean_tf.api import adapt

__version__ = "0.1.0"
__all__ = ["AmeanError", "UserError", "adapt"]


def __getattr__(name: str) -> Any:
    """Imports `adapt` on first use, which keeps --help quick."""
    if name != "adapt":
        raise AttributeError(name)
    from amean_tf.api import adapt

    return adapt
