"""How long a task's work takes at the rates in `config/stages.yml`."""

from collections.abc import Mapping
from functools import cached_property
from math import inf, sqrt
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from translations_taskgraph.config.marian.options import implied
from translations_taskgraph.config.marian.owned import PER_UPDATE
from translations_taskgraph.config.stages import STAGES, Speed, holds
from translations_taskgraph.planning.estimates.counting import LINE_BYTES
from translations_taskgraph.protocol.spec import PARTS, Spec
from translations_taskgraph.stages.marian.options import CPU_BATCH_WORDS
from translations_taskgraph.stages.modelling.budgets import PATIENCE, limits_of
from translations_taskgraph.stages.modelling.feed.curriculum import parse_amount

Options = Mapping[str, Any]

_JOINING = Speed(rate=500_000, source="data-stages")
"""The parts of spread work are joined at the rate of a copy."""
_GPU_MEGABYTES = 16_000
"""A negative workspace is what to leave of this."""
_WORD_BYTES = 4
_EMPTY_LINE_BYTES = 10
"""A line takes some time however short it is: as much as this many bytes of text."""
_CORE_EXPONENT = 0.8
"""Twice the cores give 1.7 times the speed."""
_CPU_OVERHEAD, _GPU_OVERHEAD = 1e6, 30e6
"""A word takes some time however small the model is: as much as this many parameters. The first
follows from 10,000 and 700 words a second for models of 0.3 and 17 million; the second is a guess.
"""
_LEARNING_LINES = 500e6
"""The size of the corpus for which a stage's record states what it `learns`."""


class Worker(Struct, frozen=True):
    cores: int
    gpus: int
    gpu_speed: float = 1
    """Of each GPU, as a multiple of a V100's."""


class Job(Struct, frozen=True, dict=True):
    """A task, with all that its time depends on."""

    spec: Spec
    worker: Worker
    lines: float
    """Those that it reads, or of a training's corpora."""
    line_bytes: float
    parameters: float | None
    """Of the model that it trains or uses, if that is known."""
    outside: Options | None = None
    """If that is an outside model, the arguments of the task that describes it."""

    @cached_property
    def speed(self) -> Speed:
        if PARTS in self.spec.inputs:
            return _JOINING
        suitable = (
            each
            for each in STAGES[self.spec.stage].speed
            if (self.worker.gpus or not each.gpu)
            and (not each.when or holds(each.when, self._arguments))
            and self.lines <= each.up_to
        )
        return next(suitable, Speed())

    @property
    def is_training(self) -> bool:
        return bool(STAGES[self.spec.stage].trains)

    @property
    def cores_used(self) -> int:
        return min(self.worker.cores, self.speed.cores)

    def seconds_each(self) -> float:
        """The time of one update of a training, or else of one line."""
        speed = self.speed
        if self.is_training:
            weight = self._words_an_update()
        else:
            weight = (self.line_bytes + _EMPTY_LINE_BYTES) / (LINE_BYTES + _EMPTY_LINE_BYTES)
            weight *= len(self.spec.inputs.get("models", ())) or 1
        if speed.power != 1:
            weight *= (max(self.lines, 1) / speed.up_to) ** (speed.power - 1)
        if speed.parameters and self.parameters:
            overhead = _GPU_OVERHEAD if speed.gpu else _CPU_OVERHEAD
            weight *= (self.parameters + overhead) / (speed.parameters + overhead)
        if speed.beam:
            weight *= self._options.get("beam-size", speed.beam) / speed.beam
        if server := self.spec.arguments.get("server"):
            return float(weight / (speed.rate * server["concurrency"]))
        if speed.gpu:
            return weight / (speed.rate * self.worker.gpus * self.worker.gpu_speed)
        return weight / (speed.rate * float(self.cores_used**_CORE_EXPONENT))

    def amount(self, size: float = 1, stall: float = 1) -> float:
        """A training's updates, or else the lines, with its text and its stall scaled."""
        if not self.is_training:
            return min(self.lines * size, self.spec.arguments.get("sample_size", inf))
        sized = replace(self, lines=self.lines * size)
        updates = min(sized.updates_allowed(), sized.updates_to_stall() * stall)
        if extends := self.spec.extends:
            done = extends.updates
            return max(updates - done, done) if extends.rest is None else extends.rest
        return updates

    def updates_allowed(self) -> float:
        limits, words = limits_of(self._options), self._words_an_update()
        epochs = limits["e"] * max(self.lines, 1) * self._words_a_line
        return min(limits["u"], min(limits["t"], epochs) / words)

    def updates_to_stall(self) -> float:
        """A model improves for longer the larger it and its corpus are, by the square root of each.

        That law is a guess. Early stopping then waits out its patience, however small the corpus.
        """
        learning, words = STAGES[self.spec.stage].learns, self._words_an_update()
        assert learning
        size = self.lines * self.line_bytes / (_LEARNING_LINES * LINE_BYTES)
        size *= (self.parameters or learning.parameters) / learning.parameters
        patience = limits_of(self._options)[PATIENCE]
        if patience == inf and self.updates_allowed() < inf:
            return inf
        waiting = 0 if patience == inf else patience * self.updates_between_validations()
        return learning.words * sqrt(size) / words + waiting

    def updates_between_validations(self) -> float:
        period, unit = parse_amount(self._options.get("valid-freq", 10_000), "valid-freq")
        return period / (self._words_an_update() if unit == "t" else 1)

    @property
    def _arguments(self) -> Options:
        """With Marian's defaults, so that a rate's condition may name any of its options."""
        return self.spec.arguments | {"options": self._options}

    @cached_property
    def _options(self) -> Options:
        told = self.outside["model"] if self.outside else self.spec.arguments
        given: dict[str, Any] = told.get("options", {})
        return implied(given, "train") | given if self.is_training else given

    @property
    def _words_a_line(self) -> float:
        return self.line_bytes / _WORD_BYTES

    def _words_an_update(self) -> float:
        options = self._options
        if options["mini-batch-fit"] and self.worker.gpus:
            workspace = options["workspace"] + (_GPU_MEGABYTES if options["workspace"] < 0 else 0)
            filled = workspace * self.worker.gpus * options["optimizer-delay"]
            return float(self.speed.batch * (options.get(PER_UPDATE) or filled) / 1000)
        if options["mini-batch-fit"]:
            words = options["mini-batch-words"] or CPU_BATCH_WORDS
        else:
            words = options["mini-batch-words"] or options["mini-batch"] * self._words_a_line
        return float(words * options["optimizer-delay"])


def parameters_of(given: Options, vocabulary: int) -> float:
    """Roughly the weights of the model that Marian builds from these training options."""
    options = implied(given, "train") | dict(given)
    width, encoders, decoders = options["dim-emb"], options["enc-depth"], options["dec-depth"]
    if options["type"] == "transformer":
        layer = 4 * width**2 + 2 * width * options["transformer-dim-ffn"]
        recurrent = options["transformer-decoder-autoreg"] == "rnn"
        layers = (encoders + decoders) * layer + decoders * (2 if recurrent else 4) * width**2
    else:
        state = options["dim-rnn"]
        layers = (encoders + decoders) * 9 * state * (width + state)
    return float(vocabulary * width + layers)
