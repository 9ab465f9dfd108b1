"""Find a run by what a user typed: its id, the start of that, or its experiment's name."""

import re
from collections.abc import Iterable

from translations_taskgraph.config.model import TASK_ID_PATTERN
from translations_taskgraph.config.problems import ConfigError, nearest, show
from translations_taskgraph.runs.reading.reader import Reader

LATEST = "latest"


class NoSuchRun(ConfigError):
    """The text names no run at all, as opposed to several."""


def is_run_id(text: str) -> bool:
    return bool(re.fullmatch(TASK_ID_PATTERN, text))


def find_run(reader: Reader, text: str | None) -> str:
    """The run's id. An experiment's name means its latest run, and wins over the start of an id.

    A whole id is returned unchecked, since a deployment also has runs that were started elsewhere.
    """
    if text is None or text == LATEST:
        return reader.place.latest_group()
    if is_run_id(text):
        return text
    experiments = reader.experiments()
    named = [runs[-1] for each, runs in experiments.items() if text == each.name]
    started = [run for runs in experiments.values() for run in runs if run.id.startswith(text)]
    found = named or (started if text else [])
    if len(found) == 1:
        return found[0].id
    if found:
        choices = ", ".join("{} ({}, {}-{})".format(run.id, *run.experiment) for run in found)
        raise ConfigError.of(f"{show(text)} could mean several runs; give one of {choices}")
    raise no_such_run(text, (each.name for each in experiments))


def no_such_run(text: str, experiments: Iterable[str] = ()) -> ConfigError:
    guess = nearest(text, experiments)
    advice = f"did you mean {show(guess)}?" if guess else "`translations runs` lists them"
    return NoSuchRun.of(f"there is no run or experiment {show(text)}; {advice}")
