"""How much text each task of a graph will read. None of this enters a key."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from msgspec import Struct

from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.site.model import Estimates
from translations_taskgraph.config.sizes import ASSUMED, HELD_OUT_LINES
from translations_taskgraph.config.sources.names import parse_dataset, threshold_key
from translations_taskgraph.config.stages import STAGES
from translations_taskgraph.planning.estimates import online_sizes
from translations_taskgraph.planning.estimates.counting import LINE_BYTES, Count, count_file
from translations_taskgraph.planning.graph import Graph
from translations_taskgraph.planning.history import Earlier, History
from translations_taskgraph.planning.reuse import Resolution
from translations_taskgraph.protocol.manifest import Manifest
from translations_taskgraph.protocol.spec import Spec
from translations_taskgraph.runner.services import Missing

ASSUMED_SIZE = "assumed"
# How many times larger or smaller than a size the truth may well be.
_EXACT, _CLOSE, _FROM_BYTES, _UNKNOWN = 1, 1.15, 3, 10
_SCORED_SHARE = 0.8
"""The share of a dataset that passes a scorer's threshold. It is a guess."""
_OWN_LOSS = 0.25
"""A user's own files are guessed to lose this part of what public sets lose to a filter."""


@dataclass(frozen=True)
class DatasetSize:
    dataset: str
    lines: int
    """Before any cap or cleaning."""
    known_from: str
    """`counted`, `sampled`, `config`, `online` or `assumed`."""
    language: str | None = None
    """Of a monolingual set."""


class Text(Struct, frozen=True):
    """An amount of text: the likeliest number of lines, and the fewest and the most."""

    lines: float = 0
    low: float = 0
    high: float = 0
    line_bytes: float = LINE_BYTES

    @classmethod
    def joined(cls, texts: Iterable["Text"]) -> "Text":
        lines = low = high = size = 0.0
        for each in texts:
            lines, low, high = lines + each.lines, low + each.low, high + each.high
            size += each.lines * each.line_bytes
        return cls(lines, low, high, size / lines) if lines else cls()

    def kept(self, share: float) -> "Text":
        """What a filter leaves. It may drop nothing, or twice as much as is expected."""
        return Text(self.lines * share, self.low * share**2, self.high, self.line_bytes)

    def times(self, factor: float) -> "Text":
        return Text(self.lines * factor, self.low * factor, self.high * factor, self.line_bytes)

    def capped(self, cap: float) -> "Text":
        return Text(min(self.lines, cap), min(self.low, cap), min(self.high, cap), self.line_bytes)


def manifests_of(tasks: Mapping[str, Earlier], history: History) -> dict[str, Manifest]:
    if not (services := history.services):
        return {}

    def read(task: Earlier) -> Manifest | None:
        with suppress(Missing):
            return services.manifest(task.task_id)
        return None

    found = zip(tasks, services.ask_each(read, tasks.values()), strict=True)
    return {name: manifest for name, manifest in found if manifest}


class Data:
    """Each dataset's size flows down the graph. Where a task is reused, its own count holds."""

    def __init__(
        self, config: Config, site: Estimates, graph: Graph, done: Resolution, history: History
    ) -> None:
        self._config, self._site = config, site
        self._stated = {threshold_key(name): n for name, n in config.estimates.lines.items()}
        self._online = online_sizes.recall()
        self._made: dict[str, Text] = {}
        self.datasets: list[DatasetSize] = []
        imports = {n for n, node in graph.nodes.items() if _is_import(node.spec)}
        taken = {
            label: task
            for label in imports | done.needed
            if (task := done.choices[label].taken) and STAGES[task.spec.stage].step
        }
        counted = manifests_of(taken, history)
        earlier = _earlier_imports(imports - counted.keys(), graph, history) | counted
        for label, node in graph.nodes.items():
            spec = node.spec
            text = self._imported(spec, earlier.get(label)) if label in imports else None
            text = (text or self.read_by(spec)).kept(self._share(spec))
            text = text.capped(spec.arguments.get("cap") or inf)
            if weights := spec.arguments.get("weights"):
                text = text.times(self._mean_weight(spec, weights))
            if label in imports:
                text = text.capped(spec.recipe.trial_lines or inf)
            if label in counted and (lines := counted[label].report.get("lines_out")) is not None:
                text = Text(lines, lines, lines, text.line_bytes)
            self._made[label] = text
        self.datasets.sort(key=lambda each: (each.language or "", -each.lines, each.dataset))

    def read_by(self, spec: Spec) -> Text:
        """All the text of the task's stage, of which a chunk or a part has its share."""
        if _is_import(spec):
            return self._made.get(spec.label, Text())
        thresholds = spec.arguments.get("thresholds", {})
        return Text.joined(
            self._made.get(source.label, Text()).kept(
                _for_set(_SCORED_SHARE, source.dataset) if thresholds.get(source.dataset) else 1
            )
            for name in STAGES[spec.stage].reads
            for source in spec.inputs.get(name, ())
        )

    def _mean_weight(self, spec: Spec, weights: Mapping[str, float]) -> float:
        lines = {str(each.dataset): self._made[each.label].lines for each in spec.inputs["sets"]}
        weighted = sum(count * weights.get(name, 1) for name, count in lines.items())
        return weighted / (sum(lines.values()) or 1)

    def _share(self, spec: Spec) -> float:
        """A merge mostly loses what its datasets repeat of each other."""
        if spec.arguments.get("trusted") or len(spec.inputs.get("corpora", ())) == 1:
            return 1
        return _for_set(STAGES[spec.stage].keeps, spec.dataset)

    def _imported(self, spec: Spec, earlier: Manifest | None) -> Text:
        name = spec.dataset or _corpus_name(spec)
        count = next(filter(None, (count_file(Path(each)) for each in spec.paths.values())), None)
        lines, known_from, doubt = self._size(spec, name, count, earlier)
        language = spec.recipe.languages[0] if len(spec.recipe.languages) == 1 else None
        self.datasets.append(DatasetSize(name, round(lines), known_from, language))
        return Text(lines, lines / doubt, lines * doubt, count.line_bytes if count else LINE_BYTES)

    def _size(
        self, spec: Spec, name: str, count: Count | None, earlier: Manifest | None
    ) -> tuple[float, str, float]:
        if earlier and "lines_in" in earlier.report:
            return earlier.report["lines_in"], "counted", _EXACT
        if count:
            return (
                (count.lines, "counted", _EXACT)
                if count.is_whole
                else (count.lines, "sampled", _CLOSE)
            )
        if stated := self._stated.get(threshold_key(name)):
            return stated, "config", _CLOSE
        dataset = parse_dataset(spec.dataset) if spec.dataset else None
        if dataset and dataset.name in dataset.source.lines:
            return dataset.source.lines[dataset.name], "counted", _EXACT
        if learnt := self._online.get(online_sizes.entry(name, spec.recipe.languages)):
            return learnt.lines, "online", _CLOSE if learnt.is_listed else _FROM_BYTES
        return self._assumed(spec), ASSUMED_SIZE, _UNKNOWN

    def _assumed(self, spec: Spec) -> float:
        pairs, mono_lines = ASSUMED[self._config.experiment.preset]
        training = self._config.datasets.train
        if len(spec.recipe.languages) == 1:
            return self._site.mono_lines or mono_lines
        if spec.dataset and spec.dataset not in training:
            return HELD_OUT_LINES
        return (self._site.parallel_pairs or pairs) / (len(training) if spec.dataset else 1)


def _for_set(share: float, dataset: str | None) -> float:
    is_own = dataset and parse_dataset(dataset).source.names_paths
    return 1 - (1 - share) * _OWN_LOSS if is_own else share


def _is_import(spec: Spec) -> bool:
    return STAGES[spec.stage].makes in ("dataset", "given-corpus")


def _corpus_name(spec: Spec) -> str:
    """A finished corpus goes by its key in the config."""
    return next(iter(spec.recipe.settings))


def _earlier_imports(labels: set[str], graph: Graph, history: History) -> dict[str, Manifest]:
    """Imports of the same remote sets that cannot be reused, as after a change of their cap.

    One that reached a lower cap than today's may have stopped reading there, and is left out.
    """
    specs = [graph.nodes[label].spec for label in labels]
    paths = {graph.index.of_label(spec.label): spec for spec in specs if not spec.paths}
    tasks = {
        paths[path].label: task
        for path, task in history.indexed(paths).items()
        if task.spec.dataset == paths[path].dataset and task.spec.dataset
    }

    def is_whole(label: str, manifest: Manifest) -> bool:
        was, now = (
            s.arguments.get("cap") or inf for s in (tasks[label].spec, graph.nodes[label].spec)
        )
        return bool(now <= was or manifest.report.get("lines_out", inf) < was)

    return {n: each for n, each in manifests_of(tasks, history).items() if is_whole(n, each)}
