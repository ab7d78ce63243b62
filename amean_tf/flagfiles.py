"""Settings as absl flags: the command line, the presets, and a run's flags.cfg."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from absl import flags

from amean_tf.config import FIELDS, Config, Count, Paths, Settings
from amean_tf.errors import UserError


class _CountParser(flags.ArgumentParser):
    def parse(self, argument: str) -> Count:
        return int(argument) if argument.strip().lstrip("-").isdecimal() else argument


_DEFINERS: dict[object, Any] = {
    Count: partial(flags.DEFINE, _CountParser()),
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_boolean,
    tuple[str, ...]: flags.DEFINE_list,
    Paths: flags.DEFINE_multi_string,
}


def setting_flags(names: Iterable[str] = FIELDS) -> flags.FlagValues:
    """Returns flags of our own, apart from the global ones that TensorFlow adds to."""
    values = flags.FlagValues()
    for name in names:
        field = FIELDS[name]
        description = field.metadata["description"]
        if field.metadata["choices"]:
            how_many = "One" if field.type is str else "Any"
            description += f" {how_many} of: {', '.join(field.metadata['choices'])}."
        if field.default is not dataclasses.MISSING and field.default:
            description += f" Default: {field.default}."
        _DEFINERS[field.type](name, None, description, flag_values=values)
    return values


def command_flags(described: Mapping[str, str], settings: Iterable[str] = ()) -> flags.FlagValues:
    """Returns a command's own text flags, followed by the settings that it shares with a run."""
    values = flags.FlagValues()
    for name, description in described.items():
        flags.DEFINE_string(name, None, description, flag_values=values)
    values.append_flag_values(setting_flags(settings))
    return values


def parse(values: flags.FlagValues, arguments: Sequence[str]) -> dict[str, Any]:
    """Returns the flags that were given, and no others. A typed flag replaces a flag file's."""

    def name_of(argument: str) -> str:
        return argument.lstrip("-").partition("=")[0]

    typed = {name_of(argument) for argument in arguments if argument.startswith("-")}
    try:
        expanded = values.read_flags_from_files(list(arguments))
        for line in (Counter(expanded) - Counter(arguments)).elements():
            if name_of(line) in typed:
                expanded.remove(line)
        _, *stray = values(["amean", *expanded])
    except flags.Error as error:
        raise UserError(f"{error} (--help lists the flags)") from None
    except UnicodeDecodeError:
        raise UserError("--flagfile must be a text file with one flag a line.") from None
    if stray:
        raise UserError(f"'{stray[0]}' is not a flag. Write flags as --name=value.")
    given = {name: values[name].value for name in values if values[name].present}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}


def read_flagfile(path: Path) -> dict[str, Any]:
    return parse(setting_flags(), [f"--flagfile={path}"])


def flagfile_text(config: Config) -> str:
    """Leaves out where and what to write, so that the file can repeat the whole run anywhere."""
    settings = {
        name: value
        for name, value in vars(config).items()
        if name not in ("run_dir", "scores_only")
        and (name == "augmentations" or value not in ("", ()))
    }
    return "\n".join(as_arguments(settings)) + "\n"


def as_arguments(settings: Settings) -> list[str]:
    arguments = []
    for name, value in settings.items():
        if FIELDS[name].type == Paths:
            arguments += [f"--{name}={path}" for path in value]
        else:
            arguments.append(f"--{name}={','.join(value) if isinstance(value, tuple) else value}")
    return arguments
