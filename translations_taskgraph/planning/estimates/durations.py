"""The hours of each task, with their range, and with what pre-emption adds."""

from collections import defaultdict
from collections.abc import Iterable
from math import exp, expm1, hypot, log
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.places import place_named
from translations_taskgraph.config.pools import GPU_TYPES, MACHINES, split_pool
from translations_taskgraph.config.site.model import Site
from translations_taskgraph.config.stages import RATE_SOURCES, STAGES, stage_of, stages_making
from translations_taskgraph.planning.estimates.data import Data, Text
from translations_taskgraph.planning.estimates.measured import (
    Correction,
    Measurement,
    correction,
    last_alike,
    measure,
)
from translations_taskgraph.planning.estimates.tokens import Tokens
from translations_taskgraph.planning.estimates.work import Job, Worker, parameters_of
from translations_taskgraph.planning.graph import Graph
from translations_taskgraph.planning.history import History
from translations_taskgraph.protocol.spec import PARTS, Spec

GUESS, _SITE = "a guess", "the site file"
# How many times longer or shorter the truth may well be, for each thing that is not known.
_GUESSED_RATE, _REPORTED_RATE, _MEASURED_RATE = 2.5, 1.8, 1.3
_GUESSED_STALL, _MEASURED_STALL = 2.0, 1.4
# The seconds before a stage begins: a process, a cluster's job, or a machine with its image.
_PROCESS_START, _JOB_START, _MACHINE_START = 0.3, 10, 120
_MOST_RESTARTS = 5
"""A task that cannot resume is given up after about this many pre-emptions."""


class Duration(Struct, frozen=True):
    hours: float = 0
    low: float = 0
    high: float = 0
    basis: str | None = None
    """`site`, `measured` or `assumed`."""
    source: str | None = None
    """Where its rate comes from, in words."""
    preemptions: float = 0
    on_spot: float = 0
    on_standard: float = 0
    """The hours on either class of worker, of which only the first is pre-empted."""
    lines: float = 0
    cores: int = 1
    """How many it keeps busy."""
    tokens: Tokens = Tokens()


class Estimator:
    def __init__(
        self, config: Config, site: Site, graph: Graph, history: History, data: Data
    ) -> None:
        self._site, self._graph, self._history, self._data = site, graph, history, data
        self._vocabulary = config.experiment.spm_vocab_size
        self._measurements: dict[str, list[Measurement]] = defaultdict(list)
        self._parameters: dict[str, float] = {}
        place = place_named(graph.run_on)
        is_cluster = place.shares_files and not place.is_this_machine
        self._worker_start = _JOB_START if is_cluster else _MACHINE_START

    def calibrate(self, labels: Iterable[str]) -> None:
        """Learn from the last tasks like these."""
        alike = last_alike(labels, self._graph, self._history)
        jobs = {t.task_id: self._job(t.spec, t.pool, self._data.read_by(t.spec)) for t in alike}
        for each in measure(alike, jobs, self._history):
            self._measurements[each.job.spec.stage].append(each)

    def _job(self, spec: Spec, pool: str, text: Text, here: Worker | None = None) -> Job:
        """What `spec` does with `text`, on a worker of `pool` or on the machine `here`."""
        machine = MACHINES[split_pool(pool)[0]]
        worker = Worker(machine.cpus, spec.gpus, GPU_TYPES.get(machine.gpu_type, 1))
        if here:
            cores, gpus = min(worker.cores, here.cores), min(worker.gpus, here.gpus)
            worker = replace(worker, cores=cores, gpus=gpus)
        shares = spec.chunking["count"] if "chunk" in spec.chunking else 1
        outside = self._outside_model(spec)
        size = outside.get("parameters") if outside else self._model_size(spec)
        return Job(spec, worker, text.lines / shares, text.line_bytes, size, outside)

    def _outside_model(self, spec: Spec) -> dict[str, Any] | None:
        for source in (*spec.inputs.get("models", ()), *spec.inputs.get("model", ())):
            if stage_of(source.label) not in stages_making("outside-model"):
                return None
            if isinstance(source.task, str):  # An earlier task may have had another model.
                earlier = self._history.tasks([source.task]).get(source.task)
                return earlier.spec.arguments if earlier else None
            return self._graph.nodes[source.label].spec.arguments
        return None

    def _model_size(self, spec: Spec) -> float | None:
        """A training that names no shape has that of the model which it starts from."""
        if STAGES[spec.stage].trains and "student" not in spec.inputs:
            return parameters_of(spec.arguments["options"], self._vocabulary)
        for name in ("models", "model", "student"):
            for source in spec.inputs.get(name, ()):
                if isinstance(source.task, str):  # An earlier task's model may have another shape.
                    earlier = self._history.tasks([source.task]).get(source.task)
                    is_known = earlier and earlier.spec.stage in STAGES
                    return self._model_size(earlier.spec) if earlier and is_known else None
                if source.label not in self._parameters and source.label in self._graph.nodes:
                    size = self._model_size(self._graph.nodes[source.label].spec)
                    self._parameters[source.label] = size or 0
                return self._parameters.get(source.label) or None
        return None

    def duration(self, spec: Spec, pool: str, text: Text, here: Worker | None) -> Duration:
        job = self._job(spec, pool, text, here)
        calm = disturbed = self._undisturbed(
            job, text, _PROCESS_START if here else self._worker_start
        )
        if (hours := self._site.estimates.hours.get(spec.stage)) is not None:
            calm = disturbed = _from_site(job, hours, calm)
        elif not here:
            disturbed = self._preempted(calm, spec)
        own = disturbed if split_pool(pool)[1] == "spot" else calm
        tokens = Tokens.of(job, text)
        return replace(own, on_spot=disturbed.hours, on_standard=calm.hours, tokens=tokens)

    def _undisturbed(self, job: Job, text: Text, worker_start: float) -> Duration:
        measured = correction(job, self._measurements[job.spec.stage])
        by = measured or Correction()
        start, each = worker_start + job.speed.start * by.start, job.seconds_each() * by.work

        def hours(size: float = 1, stall: float = 1) -> float:
            return (start + each * job.amount(size, stall * (by.stall or 1))) / 3600

        likely = hours()
        fewest, most = (text.low / text.lines, text.high / text.lines) if text.lines else (1, 1)
        rate = _MEASURED_RATE if measured else _REPORTED_RATE if job.speed.source else _GUESSED_RATE
        stall = _MEASURED_STALL if by.stall else _GUESSED_STALL

        def doubt(size: float, end: float) -> float:
            """The doubts are independent, so their logarithms add as a right angle's sides do."""
            by_stall = log(hours(stall=end) / likely) if job.is_training else 0
            return exp(hypot(log(rate), log(hours(size=size) / likely), by_stall))

        return Duration(
            likely,
            likely / doubt(fewest, 1 / stall),
            likely * doubt(most, stall),
            "measured" if measured else "assumed",
            by.source or RATE_SOURCES.get(job.speed.source, GUESS),
            lines=job.lines,
            cores=job.cores_used,
        )

    def _preempted(self, duration: Duration, spec: Spec) -> Duration:
        """Each pre-emption costs a new start, and the work since the last checkpoint."""
        gap = self._site.estimates.hours_between_preemptions
        lost = (self._worker_start + self._site.checkpoint_seconds / 2) / 3600

        def longer(hours: float) -> float:
            anew = min(gap * expm1(min(hours / gap, _MOST_RESTARTS)), hours * (1 + _MOST_RESTARTS))
            resumed = hours * (1 + lost / gap)
            return max(hours, min(anew, resumed) if spec.resumable else anew)

        hours, high = longer(duration.hours), longer(duration.high)
        return replace(duration, hours=hours, high=high, preemptions=hours / gap)


def _from_site(job: Job, hours: float, expected: Duration) -> Duration:
    """The site's hours are for a task that does the whole of its stage's work."""
    if PARTS in job.spec.inputs and expected.hours < hours:
        return expected
    if job.spec.extends:
        whole = replace(job, spec=replace(job.spec, extends=None))
        hours *= min(1, job.amount() / whole.amount())
    return replace(expected, hours=hours, low=hours, high=hours, basis="site", source=_SITE)
