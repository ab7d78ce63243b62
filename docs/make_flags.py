"""Writes the page of flags from the code: python docs/make_flags.py"""

import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from amean_tf.cli.main import COMMANDS
from amean_tf.config import FIELDS

PAGE = Path(__file__).with_name("flags.md")
OPENING = """# Flags

`docs/make_flags.py` writes this page from the code. Every command also takes `--help`, and
`--flagfile=FILE` with one flag a line; a typed flag replaces the file's. A setting without a
default takes its value from the presets in `flags/`: the backbone's, then the method's. `sweep`
takes every flag of `run` too.
"""
OWN = ("run_dir", "scores_only")
"""A sweep gives these a meaning of its own."""


def page() -> str:
    lines = [OPENING]
    for command, purpose in COMMANDS.items():
        values = importlib.import_module(f"amean_tf.cli.{command}").define_flags()
        names = [n for n in values if command != "sweep" or n not in FIELDS or n in OWN]
        lines += [f"## amean {command}\n", f"{purpose}\n", "| Flag | Meaning |", "|---|---|"]
        lines += [*(f"| `--{name}` | {values[name].help} |" for name in names), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
