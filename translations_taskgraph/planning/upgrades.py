"""Keep an experiment's models when only the product has changed since they were made.

Keys from two releases cannot be compared. So the config of the run that made a task is put through
today's kinds: if the task gets the same key there as under the current config, the user has
changed nothing that reaches it, and whatever else differs is a correction of ours.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import yaml

from translations_taskgraph.config import defaults
from translations_taskgraph.config.loading import RESTART_KEYS, Config, validate
from translations_taskgraph.config.problems import ConfigError
from translations_taskgraph.config.reading.reader import LOADER
from translations_taskgraph.config.stages import FUNCTIONS, STAGES
from translations_taskgraph.parameters import for_config
from translations_taskgraph.planning import extensions
from translations_taskgraph.planning.checks import start_labels
from translations_taskgraph.planning.experiments import ListedRun, current_edition, tasks_of
from translations_taskgraph.planning.graph import Graph, Node, build_graph
from translations_taskgraph.planning.history import Earlier, History
from translations_taskgraph.planning.reasons import differences
from translations_taskgraph.planning.requested import Requested
from translations_taskgraph.protocol.keys import digest, keyed
from translations_taskgraph.protocol.manifest import PROGRESS
from translations_taskgraph.protocol.spec import Spec
from translations_taskgraph.runner.services import Missing
from translations_taskgraph.transforms.values import as_shown

Tasks = dict[str, Earlier]
"""Earlier tasks by label."""


@dataclass
class Kept:
    tasks: Tasks = field(default_factory=dict)
    """The kept models, and all that they were made from. An unfinished one has a checkpoint,
    or is the longer form of a kept training whose budget was raised."""
    corrections: list[str] = field(default_factory=list)
    """A sentence for each correction that these tasks lack."""


def kept_models(
    config: Config, graph: Graph, history: History, requested: Requested, runs: list[ListedRun]
) -> Kept:
    """`runs` are the experiment's, newest first."""
    if config.upgrade or all(run.edition == current_edition() for run in runs):
        return Kept()
    return _Keeper(config, graph, history, requested, runs).keep()


class _Keeper:
    def __init__(
        self,
        config: Config,
        graph: Graph,
        history: History,
        requested: Requested,
        runs: list[ListedRun],
    ) -> None:
        self._graph = graph
        self._history = history
        self._runs = runs
        self._forced = graph.with_descendants(graph.of_stages(config.force))
        started = graph.with_descendants(start_labels(config, graph)) - requested.pinned
        self._asked_for = {
            label: offers[-1].task
            for label, offers in requested.offers.items()
            if offers and label not in started
        }
        self._tasks_by_run: dict[str, Tasks] = {}
        self._nodes_by_group: dict[str, Mapping[str, Node]] = {}
        self._nodes_by_config = {_identity(graph.parameters): graph.nodes}

    def keep(self) -> Kept:
        """The last model goes first, so that a half-done upgrade costs no finished student."""
        kept = Kept()
        for label, node in reversed(self._graph.nodes.items()):
            settled = (kept.tasks, self._forced, self._asked_for)
            if not STAGES[node.spec.stage].trains or any(label in each for each in settled):
                continue
            lineage = self._newest_unedited(label, self._asked_for | kept.tasks)
            if lacked := [text for task in lineage.values() for text in self._corrections(task)]:
                kept.tasks |= lineage | {
                    label: self._longer(label, lineage[label]) or lineage[label]
                }
                kept.corrections = list(dict.fromkeys([*reversed(lacked), *kept.corrections]))
        return kept

    def _newest_unedited(self, label: str, settled: Tasks) -> Tasks:
        """The newest model that the config still describes, and all that it was made from.

        Failing that, it is the newest that the config's raised budget carries on from.
        """
        repeated: Tasks = {}
        shorter: Tasks = {}
        for run in self._runs:
            if run.group_id not in self._tasks_by_run:
                self._tasks_by_run[run.group_id] = tasks_of(run, self._history)
            tasks = self._tasks_by_run[run.group_id]
            model = tasks.get(label)
            if model and model.spec.keys.key == self._graph.nodes[label].spec.keys.key:
                if model.state == "completed" or self._can_resume(model):
                    return {}
            elif model and self._is_unedited(label, model):
                lineage = self._lineage(label, model, repeated | settled)
                if lineage and (model.state == "completed" or self._can_resume(model)):
                    return lineage
            elif model and not shorter and self._longer(label, model):
                shorter = self._lineage(label, model, repeated | settled)
            # What was computed again on purpose replaces the older result and all built on it.
            repeated = {
                name: task
                for name, task in tasks.items()
                if task.state == "completed" and (task.spec.forced or task.spec.fresh)
            } | repeated
        return shorter

    def _longer(self, label: str, model: Earlier) -> Earlier | None:
        """The training that carries on from `model`, if only its budget was raised since."""
        then, now = self._today(model), self._graph.nodes[label].spec
        if not (then and extensions.differs_only_in_budget(then, now)):
            return None
        if then.inputs != now.inputs or not self._has_inputs(model):
            return None
        spec = extensions.with_raised_budget(model.spec, then, now)
        try:
            extensions.extension(model, spec, self._graph, self._history)
        except extensions.NoPrefix:
            return None
        return replace(model, state="unscheduled", spec=spec)

    def _lineage(self, label: str, model: Earlier, settled: Tasks) -> Tasks:
        """Empty if the user has edited what it was made from, or if it disagrees with `settled`."""
        lineage: Tasks = {}
        level = {label: model}
        while level:
            for name, task in level.items():
                if name in settled and settled[name].spec.keys.result != task.spec.keys.result:
                    return {}
            level = {name: task for name, task in level.items() if name not in self._asked_for}
            if not all(name == label or self._is_unedited(name, t) for name, t in level.items()):
                return {}
            lineage |= level
            sources = [source for task in level.values() for source in task.spec.sources()]
            found = self._history.tasks(source.task for source in sources)
            level = {
                source.label: found[source.task]
                for source in sources
                if source.task in found and source.label not in lineage
            }
        return lineage

    def _is_unedited(self, label: str, task: Earlier) -> bool:
        """A task that has no place in today's graph is judged by those that were made from it."""
        if not (now := self._graph.nodes.get(label)):
            return True
        if task.spec.keys.result == now.spec.keys.result:
            return True
        if not (then := self._today(task)):
            return not STAGES[now.spec.stage].trains
        return then.keys.result == now.spec.keys.result

    def _today(self, task: Earlier) -> Spec | None:
        """What today's code makes of `task`, given the config of the run that created it."""
        if task.group_id not in self._nodes_by_group:
            self._nodes_by_group[task.group_id] = {}
            with suppress(Missing, ConfigError):
                self._nodes_by_group[task.group_id] = self._todays_nodes(task.group_id)
        node = self._nodes_by_group[task.group_id].get(task.created_as)
        return node.spec if node else None

    def _todays_nodes(self, group_id: str) -> Mapping[str, Node]:
        assert self._history.services
        recorded = yaml.load(self._history.services.read(group_id, "parameters.yml"), LOADER)
        data, current = recorded["training_config"], self._graph.parameters
        its_defaults = recorded.get("config_defaults") or defaults.first_defaults_of(data)
        data = defaults.with_todays_defaults(data, its_defaults, current["training_config"])
        data = {key: value for key, value in data.items() if key not in _NO_PART_OF_A_MODEL}
        parameters = for_config(current, validate(data, folder=None), recorded["local_files"])
        parameters["revisions"] = recorded.get("revisions", {})
        if (identity := _identity(parameters)) not in self._nodes_by_config:
            graph = build_graph(parameters, self._graph.root, outline=True)
            self._nodes_by_config[identity] = graph.nodes
        return self._nodes_by_config[identity]

    def _can_resume(self, task: Earlier) -> bool:
        """Whether an unfinished training has saved a checkpoint, and its inputs are still there."""
        return self._has_inputs(task) and self._has_checkpoint(task)

    def _has_inputs(self, task: Earlier) -> bool:
        ids = {source.task for source in task.spec.sources()}
        needed_until = time.time() + self._graph.deadline_seconds
        lasting = [
            each for each in self._history.tasks(ids).values() if each.expires > needed_until
        ]
        return len(lasting) == len(ids) and not self._history.lacking(ids, self._graph.index.root)

    def _has_checkpoint(self, task: Earlier) -> bool:
        """A real worker lists checkpoints as artifacts; elsewhere the progress file tells."""
        services = self._history.services
        assert services
        for run in reversed(services.statuses([task.task_id])[task.task_id]["runs"]):
            with suppress(Missing):
                names = services.artifact_names(task.task_id, run["runId"])
                if any(name.startswith("checkpoints/") for name in names):
                    return True
                if b'"checkpoint"' in services.read(task.task_id, PROGRESS, run["runId"]):
                    return True
        return False

    def _corrections(self, task: Earlier) -> Iterator[str]:
        if not (today := self._today(task)):
            return
        old, new = task.spec.recipe, today.recipe
        sentences = FUNCTIONS[new.run].corrections
        raised = [sentences[version] for version in sentences if version > old.version]
        yield from raised
        for tool in old.tools.keys() & new.tools.keys():
            if old.tools[tool] != new.tools[tool]:
                yield f"{tool} is now at version {new.tools[tool]}, not {old.tools[tool]}."
        before, after = as_shown(old.settings), as_shown(new.settings)
        if old.languages != new.languages or (before == after and old.settings != new.settings):
            yield "Both directions of a pair now share their data."
        recorded = defaults.corrections(today.preset)
        for name, change in differences(before, after):
            if explained := [each.says for each in recorded if each.key == name]:
                yield explained[-1]
            elif not raised:
                yield f"A default has changed: {name} {change}."
        if old == new and keyed(task.spec.inputs).keys() != keyed(today.inputs).keys():
            yield f"The stage {today.stage} reads other inputs."
        elif old.run != new.run or old.tools.keys() != new.tools.keys():
            yield from [] if raised else [f"The stage {today.stage} uses other tools."]


_NO_PART_OF_A_MODEL = (
    *RESTART_KEYS,
    *("fresh", "trial", "trial-size", "target-stage", "publish", "wandb-publication"),
)


def _identity(parameters: Mapping[str, object]) -> str:
    config = parameters["training_config"]
    assert isinstance(config, dict)
    shaping = {key: value for key, value in config.items() if key not in _NO_PART_OF_A_MODEL}
    return digest(shaping, parameters["local_files"], parameters.get("revisions", {}))
