"""What `evaluate` and `compare` return. The terminal, the HTML page and the JSON are views."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

TITLES = {"chrf": "chrF", "chrf++": "chrF++", "bleu": "BLEU", "comet": "COMET"}
SIGNIFICANCE = 0.05
Verdict = Literal["better", "worse", "no measurable difference"]


@dataclass(frozen=True)
class Cost:
    """What a run's tasks have cost. The totals include the tasks that it reused."""

    usd: float
    hours: float
    total_usd: float
    total_hours: float


@dataclass(frozen=True)
class SystemReport:
    name: str
    """As it was typed."""
    kind: Literal["run", "export", "file"]
    task_group_id: str | None = None
    experiment: str | None = None
    cost: Cost | None = None


@dataclass(frozen=True)
class DatasetReport:
    name: str
    sentences: int


@dataclass(frozen=True)
class Score:
    system: str
    dataset: str
    metric: str
    score: float
    low: float
    high: float
    """With `low`, the 95% interval."""
    signature: str

    def __str__(self) -> str:
        return with_margin(self.score, self.low, self.high)


@dataclass(frozen=True)
class Check:
    """How many cases of one check of behaviour a system passed."""

    system: str
    name: str
    passed: int
    total: int
    examples: list[dict[str, str]]
    """The `source` and `translation` of its shortest failures."""


@dataclass(frozen=True)
class Difference:
    """A system's score less that of the first system."""

    system: str
    dataset: str
    metric: str
    delta: float
    p_value: float
    significant: bool
    verdict: Verdict

    def __str__(self) -> str:
        return f"{self.delta:+z.1f} (p = {self.p_value:.3f})"


@dataclass(frozen=True)
class Setting:
    path: str
    """A dotted key of the config, or `files.<location>` for a local file's content."""
    values: list[Any]
    """One for each system, in order. It is None where the key is not set, or there is no run."""


@dataclass(frozen=True)
class ChangedSentence:
    system: str
    dataset: str
    line: int
    delta: float
    """The sentence's chrF with this system, less that with the first."""
    source: str
    reference: str
    base: str
    translation: str


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    src: str
    trg: str
    systems: list[SystemReport]
    datasets: list[DatasetReport]
    scores: list[Score]
    checks: list[Check] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Among them, each test set that was left out, and why."""

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(each.metric for each in self.scores))

    def score(self, system: str, dataset: str, metric: str = "chrf") -> Score:
        found = {(each.system, each.dataset, each.metric): each for each in self.scores}
        return found[system, dataset, metric]

    def as_json(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(self)
        return data


@dataclass(frozen=True, kw_only=True)
class Comparison(Evaluation):
    """The first system is the base, against which each of the others is tested."""

    differences: list[Difference]
    settings: list[Setting]
    sentences: list[ChangedSentence]
    """For each other system and test set: the largest gains, and then the largest losses."""
    deciding_metric: str
    """The metric of the verdicts that people are shown."""

    def difference(self, system: str, dataset: str, metric: str = "chrf") -> Difference:
        found = {(each.system, each.dataset, each.metric): each for each in self.differences}
        return found[system, dataset, metric]

    def verdicts(self) -> list[tuple[Difference, str]]:
        """The deciding difference of each other system on each test set, and it in a sentence."""
        base = self.systems[0].name
        claims = {
            "better": f"is better than {base}",
            "worse": f"is worse than {base}",
            "no measurable difference": f"shows no measurable difference from {base}",
        }
        return [
            (d, f"{d.system} {claims[d.verdict]} on {d.dataset}: {TITLES[d.metric]} {d}.")
            for d in self.differences
            if d.metric == self.deciding_metric
        ]


def deciding_metric(scored: Container[str]) -> str:
    return "comet" if "comet" in scored else "chrf"


def with_margin(score: float, low: float, high: float) -> str:
    return f"{score:.1f} ±{(high - low) / 2:.1f}"
