"""Turn a curriculum and a training budget into rounds: runs of Marian over a known text.

Marian resumes by reading its input again up to where it was. Cutting a long training into
rounds bounds that rereading, and lets each phase stop early by itself.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from translations_taskgraph.stages.context import BadInput

ROUND_LINES = 30_000_000
ORIGINAL = "original"
"""The corpus whose passes count as epochs."""

UNTIL = "until"
"""What ends a phase that has made all its passes. Any other ends at a limit of the budget."""

Phase = Mapping[str, Mapping[str, float]]
Amounts = Mapping[str, int]
"""Numbers by Marian's unit: `u` for updates, `t` for target labels, `e` for epochs."""

_SCALES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


def parse_amount(value: object, option: str) -> tuple[int, str]:
    """Read Marian's notation, such as `600`, `300Ku` or `2e`."""
    match = re.fullmatch(r"([\d.]+(?:e\+?\d+)?)([kKmMgG]?)([ute]?)", str(value).strip())
    try:
        if match:
            return int(float(match[1]) * _SCALES[match[2].lower()]), match[3] or "u"
    except ValueError:
        pass
    raise BadInput(f"Marian's `{option}` cannot be {value!r}: write it like 600u, 2e or 10Mt")


def budget_of(options: Mapping[str, Any]) -> Amounts:
    """When the training must end. As in Marian, the first limit to be reached counts."""
    limits = [parse_amount(part, "after") for part in str(options.get("after", 0)).split(",")]
    limits += [(int(options.get("after-batches", 0)), "u")]
    limits += [(int(options.get("after-epochs", 0)), "e")]
    return {unit: amount for amount, unit in sorted(limits, reverse=True) if amount}


@dataclass(frozen=True)
class Position:
    """Where a round starts."""

    round: int = 0
    phase: int = 0
    fed: Mapping[str, int] = field(default_factory=dict)
    """Lines of each corpus in all earlier rounds."""
    fed_before_phase: Mapping[str, int] = field(default_factory=dict)
    inherited: Amounts = field(default_factory=dict)
    """The training that a continued model already had. The budget is added to it."""
    endings: Sequence[str] = ()
    """What ended each earlier phase. The first release's checkpoints do not say."""

    def after(self, fed: Mapping[str, int]) -> "Position":
        names = sorted({*self.fed, *fed})
        total = {name: self.fed.get(name, 0) + fed.get(name, 0) for name in names}
        return replace(self, round=self.round + 1, fed=total)

    def next_phase(self, ending: str = UNTIL) -> "Position":
        endings = (*self.endings, ending)
        return replace(self, phase=self.phase + 1, fed_before_phase=self.fed, endings=endings)


@dataclass(frozen=True)
class Round:
    lines: Mapping[str, int]
    """How many lines of each corpus to feed."""
    limits: Amounts
    """The updates or labels, counted from the model's very first, that end it sooner."""
    ends_phase: bool
    ending: str = UNTIL
    """What ends the phase, if these are its last lines."""

    @property
    def size(self) -> int:
        return sum(self.lines.values())


class Curriculum:
    def __init__(self, phases: Sequence[Phase], sizes: Mapping[str, int], budget: Amounts) -> None:
        self.sizes, self.budget = sizes, budget
        self.phases = [
            phase for phase in phases if all(sizes.get(name) for name in phase.get("until", ()))
        ]

    def round_at(self, position: Position) -> Round:
        phase = self.phases[position.phase]
        mix = {name: share for name, share in phase["mix"].items() if self.sizes.get(name)}
        shares = {name: share / sum(mix.values()) for name, share in sorted(mix.items())}
        # A short budget must reach the last phase too, so each gets at most an equal part of it.
        part = (position.phase + 1) / len(self.phases)
        ends = [
            (name, position.fed_before_phase.get(name, 0) + passes * self.sizes[name], UNTIL)
            for name, passes in phase.get("until", {}).items()
        ]
        if "e" in self.budget and ORIGINAL in shares:
            ends.append((ORIGINAL, part * self.budget["e"] * self.sizes[ORIGINAL], "e"))
        left, ending = min(
            (((end - position.fed.get(name, 0)) / shares[name], why) for name, end, why in ends),
            default=(math.inf, UNTIL),
        )
        size = min(left, ROUND_LINES)
        return Round(
            lines={name: max(1, round(size * share)) for name, share in shares.items()},
            limits={
                unit: position.inherited.get(unit, 0) + math.ceil(part * amount)
                for unit, amount in self.budget.items()
                if unit != "e"
            },
            ends_phase=left <= ROUND_LINES,
            ending=ending,
        )
