"""The sizes by which the graph spreads work over tasks. They enter no cache key.

A graph follows from its config alone, so these are only those that the config states. A plan knows
more: see `planning/estimates/data.py`.
"""

from functools import cached_property

from translations_taskgraph.config.model import Settings
from translations_taskgraph.config.sources.names import parse_dataset, threshold_key
from translations_taskgraph.config.stages import Unit

# For each preset, the assumed sizes of the parallel corpus and of a monolingual dataset.
ASSUMED = {
    "production": (100_000_000, 20_000_000),
    "workstation": (5_000_000, 5_000_000),
    "laptop": (30_000, 5000),
}
HELD_OUT_LINES = 2000


class Sizes:
    """A dataset has the size that `estimates.lines` states, or else an assumed one.

    With `local_lines`, that is assumed of each of the user's own files instead. No line is expected
    to be lost in cleaning.
    """

    def __init__(self, config: Settings, local_lines: float | None = None) -> None:
        self._experiment, self._datasets = config.experiment, config.datasets
        self._pairs, self._mono_lines = ASSUMED[config.experiment.preset]
        self._local_lines = local_lines
        self._stated = {threshold_key(name): n for name, n in config.estimates.lines.items()}

    @cached_property
    def _training(self) -> dict[str, float]:
        names = self._datasets.train
        return {name: self._of(name, self._pairs / len(names)) for name in names}

    def lines(self, unit: Unit, dataset: str | None = None, is_mono: bool = False) -> float:
        """The lines of a corpus, or of `dataset` if the unit is `set-line`."""
        if unit == "set-line":
            assert dataset
            if is_mono:
                return self._of(dataset, self._mono_lines)
            return self._training.get(dataset, HELD_OUT_LINES)
        if unit in ("mono-src", "mono-trg"):
            return self._mono(unit.removeprefix("mono-"))
        pairs = sum(self._training.values()) if self._training else self._pairs
        pairs = min(pairs, self._experiment.corpus_max_sentences or pairs)
        return pairs + (self._mono("src") if unit == "distilled" else 0)

    def _of(self, name: str, assumed: float) -> float:
        if self._local_lines is not None and parse_dataset(name).source.names_paths:
            assumed = self._local_lines
        return self._stated.get(threshold_key(name), assumed)

    def _mono(self, side: str) -> float:
        caps = getattr(self._experiment, f"mono_max_sentences_{side}")
        names = getattr(self._datasets, f"mono_{side}")
        lines = sum(min(caps.per_dataset, self._of(name, self._mono_lines)) for name in names)
        return float(min(caps.total, lines))
