"""What ends a training, and whether one that has ended is the start of a longer one.

Planning reads this too, so it imports no library.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from translations_taskgraph.config.marian.options import implied
from translations_taskgraph.stages.modelling.feed.curriculum import budget_of

PATIENCE = "early-stopping"
OPTIONS = ("after", "after-batches", "after-epochs", PATIENCE)
"""The Marian options that only say when to stop."""
_COUNTS = {"u": "after-batches", "e": "after-epochs"}


def limits_of(options: Mapping[str, Any]) -> dict[str, float]:
    """Each limit, by Marian's unit or as `PATIENCE`. One that is not set is infinite."""
    patience = options.get(PATIENCE, implied(options, "train")[PATIENCE])
    given = {**budget_of(options), PATIENCE: patience}
    return {name: given.get(name) or math.inf for name in ("u", "t", "e", PATIENCE)}


def option_for(limit: str, options: Mapping[str, Any]) -> str:
    """The option that sets a limit."""
    if limit == PATIENCE:
        return limit
    counted = _COUNTS.get(limit, "after")
    return counted if options.get(counted) == limits_of(options)[limit] else "after"


def advice(section: str, options: Mapping[str, Any], endings: Sequence[str]) -> str:
    """For a training that still improved when its budget ended it. `endings` are its phases'."""
    limit = endings[-1]
    option, amount = option_for(limit, options), int(limits_of(options)[limit])
    value = str(2 * amount)
    if option == "after":
        parts = str(options[option]).split(",")
        others = [part for part in parts if limit not in budget_of({option: part})]
        value = ",".join([f"{value}{limit}", *others])
    effect = "carries on from this model"
    if limit in endings[:-1]:
        effect = "trains it longer, but from the start, since the budget also ended its first phase"
    return (
        f"the budget ended this training while it was still improving; "
        f"`marian-args.{section}.{option}: {value}` {effect}"
    )
