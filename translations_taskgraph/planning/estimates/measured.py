"""What finished tasks say about the stated rates. Every measured rate enters a plan from here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from translations_taskgraph.config.pools import split_pool
from translations_taskgraph.config.stages import STAGES
from translations_taskgraph.planning.estimates.data import manifests_of
from translations_taskgraph.planning.estimates.work import Job
from translations_taskgraph.planning.graph import Graph, Node
from translations_taskgraph.planning.history import Earlier, History
from translations_taskgraph.protocol.manifest import Manifest
from translations_taskgraph.protocol.spec import PARTS, Spec
from translations_taskgraph.stages.modelling.budgets import PATIENCE

_SAMPLES = 3
_REACH = 3
"""A task that was mostly start-up says nothing of one with over this many times its work. Nor does
a trial's, unless its steady work was timed apart, or was `_DOMINANT` times its start-up."""
_DOMINANT = 5


class Measurement(Struct, frozen=True):
    job: Job
    amount: float
    """The updates of a training, or else the lines."""
    seconds: float
    """Inside the stage, without the start of its worker."""
    start_seconds: float | None = None
    """The part of `seconds` that does not grow with `amount`, if it was timed apart."""
    stalled: bool = False
    """Early stopping ended it."""

    @property
    def is_trial(self) -> bool:
        return bool(self.job.spec.recipe.trial_lines)

    def stall(self) -> float | None:
        """How many times later than expected a training stalled, if this one tells."""
        if not self.job.is_training or self.job.spec.extends or self.is_trial:
            return None
        ratio = self.amount / self.job.updates_to_stall()
        return ratio if self.stalled or ratio > 1 else None


class Correction(Struct, frozen=True):
    """What to multiply a stage's stated start, work and time to stall by."""

    start: float = 1
    work: float = 1
    stall: float | None = None
    source: str = ""


def correction(job: Job, measurements: Iterable[Measurement]) -> Correction | None:
    """None unless some were made on the same kind of device, and with enough work to tell.

    Those with a model of the same size count first, and among them a real run's before a trial's.
    """
    if not (alike := [each for each in measurements if each.job.speed is job.speed]):
        return None
    ranked: dict[tuple[bool, bool], list[tuple[float, float]]] = defaultdict(list)
    for each in alike:
        if ratios := _ratios(job, each):
            ranked[each.job.parameters != job.parameters, each.is_trial].append(ratios)
    if not ranked:
        return None
    _, is_trial = best = min(ranked)
    start, work = map(fmean, zip(*ranked[best], strict=True))
    stalls = [stall for each in alike if (stall := each.stall())]
    source = "a trial" if is_trial else "an earlier run"
    return Correction(start, work, fmean(stalls) if stalls else None, source)


def _ratios(job: Job, seen: Measurement) -> tuple[float, float] | None:
    """The real times of a task's start and of its work, over the stated ones."""
    start, expected = seen.job.speed.start, seen.amount * seen.job.seconds_each()
    if seen.start_seconds is not None and expected:
        return seen.start_seconds / start, (seen.seconds - seen.start_seconds) / expected
    if seen.is_trial and not (seen.job.spec.sources() or seen.job.spec.paths):
        return None  # It may have downloaded far more than it read.
    was_busy = expected >= start * (_DOMINANT if seen.is_trial else 1)
    if was_busy or job.amount() * job.seconds_each() <= _REACH * max(expected, start):
        ratio = seen.seconds / (start + expected)
        return ratio, ratio
    return None


def last_alike(labels: Iterable[str], graph: Graph, history: History) -> list[Earlier]:
    """For each stage among `labels`, its last few tasks and trials on the same machine."""
    by_stage: dict[str, list[Node]] = defaultdict(list)
    for node in (graph.nodes[label] for label in labels):
        if PARTS not in node.spec.inputs:
            by_stage[node.spec.stage].append(node)
    paths = {stage: _paths(nodes[:_SAMPLES], graph) for stage, nodes in by_stage.items()}
    found = history.indexed(path for lists in paths.values() for each in lists for path in each)
    alike = []
    for stage, (first, *_) in by_stage.items():
        labelled, latest, own_trials, any_trials = (
            [found[path] for path in dict.fromkeys(each) if path in found] for each in paths[stage]
        )
        alike += [
            task
            for task in [*(labelled or latest), *(own_trials or any_trials)]
            if split_pool(task.pool)[0] == split_pool(first.pool)[0]
            and task.spec.preset == first.spec.preset
            and PARTS not in task.spec.inputs
        ]
    return alike


def _paths(nodes: list[Node], graph: Graph) -> list[Sequence[str]]:
    """Where the index lists their labels, their stage, their experiment's trials and anyone's."""
    trials = (graph.index.of_trial(node.spec, graph.run_on, node.pool) for node in nodes)
    return [
        [graph.index.of_label(node.spec.label) for node in nodes],
        [graph.index.of_stage(nodes[0].spec)],
        *zip(*trials, strict=True),
    ]


def measure(
    tasks: Iterable[Earlier], jobs: Mapping[str, Job], history: History
) -> list[Measurement]:
    """The work that completed tasks really did. `jobs` has what was expected, by their ids."""
    by_id = {task.task_id: task for task in tasks}
    manifests = manifests_of(by_id, history)
    uncounted = [by_id[i].spec for i, each in manifests.items() if "lines_in" not in each.report]
    inputs = manifests_of(history.tasks(i for spec in uncounted for i in _texts(spec)), history)
    found = []
    for task_id, manifest in manifests.items():
        task, usage, report = by_id[task_id], manifest.usage, manifest.report
        if not usage.get("seconds") or (task.spec.extends and manifest.taken_from):
            continue  # The time of such a copy is that of other updates.
        job = jobs[task_id]
        cores, gpus = usage.get("cpus", job.worker.cores), usage.get("gpus", job.worker.gpus)
        worker = replace(job.worker, cores=cores, gpus=gpus)
        job = replace(job, worker=worker, lines=_lines(task.spec, manifest, inputs) or job.lines)
        amount, stalled = job.amount(), False
        if "updates" in report and not task.spec.inputs.get("start"):
            amount = report["updates"] - (task.spec.extends.updates if task.spec.extends else 0)
            stalled = PATIENCE in report.get("ending", {}).get("phases", [])[-1:]
        start, seconds = None, usage["seconds"]
        if (pace := usage.get("pace")) and pace["amount"] > 0:
            each = pace["seconds"] / pace["amount"]
            start = max(0, seconds - amount * each)
            if "validation_seconds" in pace and (period := job.updates_between_validations()):
                each += pace["validation_seconds"] / period
            seconds = start + amount * each
        found.append(Measurement(job, amount, seconds, start, stalled))
    return found


def _texts(spec: Spec) -> list[str]:
    return [each.task for name in STAGES[spec.stage].reads for each in spec.inputs.get(name, ())]


def _lines(spec: Spec, manifest: Manifest, inputs: Mapping[str, Manifest]) -> float:
    """A task that has split a corpus holds a file for each chunk, so those need no dividing."""
    if "lines_in" in manifest.report:
        return float(manifest.report["lines_in"])
    files = (inputs[each].files.values() for each in _texts(spec) if each in inputs)
    lines = sum(max((info.lines or 0 for info in each), default=0) for each in files)
    return lines / (spec.chunking["count"] if spec.is_part else 1)
