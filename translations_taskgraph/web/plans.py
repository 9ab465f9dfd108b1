"""A plan as the Train page shows it, for one experiment or a sweep."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.problems import Findings, Problem, in_order
from translations_taskgraph.config.sources.names import Dataset
from translations_taskgraph.config.stages import STAGES
from translations_taskgraph.planning.plan import Plan, PlannedTask
from translations_taskgraph.planning.sweeps import SweepPlan, plans_in
from translations_taskgraph.runner.services import Json
from translations_taskgraph.runs.reading.reader import Reader
from translations_taskgraph.stages.downloads.download import shown


def plan_document(plan: Plan | SweepPlan, reader: Reader) -> Json:
    """A task that a sweep's experiments share counts once."""
    tasks = [task for task in plan.tasks if not task.shared_with]
    sweep = plan if isinstance(plan, SweepPlan) else None
    return {
        "stages": _stages(tasks),
        "models": _models(tasks, reader),
        "estimate": plan.estimate,
        "warnings": list(dict.fromkeys(plan.warnings)),
        "data": list(dict.fromkeys(size for each in plans_in(plan) for size in each.data)),
        "unpriced_pools": plan.unpriced_pools,
        "tokens": sum(task.tokens for task in tasks),
        "are_tokens_priced": all(task.tokens_usd is not None for task in tasks),
        "experiments": list(map(_experiment, sweep.experiments)) if sweep else [],
        "saved": sweep.saved if sweep else None,
    }


def _stages(tasks: list[PlannedTask]) -> list[Json]:
    stages: dict[str, Json] = defaultdict(lambda: {"run": 0, "reuse": 0, "usd": 0.0})
    for task in tasks:
        stage = stages[task.stage]
        stage[task.action] += 1
        stage["usd"] += task.cost_usd
        if task.action == "run":
            stage.setdefault("reason", task.reason)
            stage.setdefault("pool", task.pool)
    return [
        {"stage": name, "title": record.title} | stages[name]
        for name, record in STAGES.items()
        if name in stages
    ]


def _models(tasks: list[PlannedTask], reader: Reader) -> list[Json]:
    """Each model that would be trained, or reused together with the run that made it."""
    models = {t.task_id or t.key: t for t in tasks if STAGES[t.stage].trains}.values()
    groups = {t.task_id: reader.status(t.task_id).task_group_id for t in models if t.task_id}
    names = {
        run.id: run.experiment.name for run in reader.submissions(filter(None, groups.values()))
    }
    return [
        {
            "model": STAGES[task.stage].trains,
            "action": task.action,
            "origin": (origin := groups.get(task.task_id or "")),
            "experiment": names.get(origin or ""),
        }
        for task in models
    ]


def given_models(configs: Iterable[Config]) -> list[Json]:
    """The models that the configs bring from elsewhere, each once."""
    found = {
        (section, model.get("mode", "use"), url): None
        for config in configs
        for section, model in config.as_data()["experiment"].get("pretrained-models", {}).items()
        for url in model["urls"]
    }
    return [
        {"model": section.removeprefix("train-"), "mode": mode, "url": shown(url)}
        for section, mode, url in found
    ]


def _experiment(plan: Plan) -> Json:
    return {
        "name": plan.experiment,
        "src": plan.src,
        "trg": plan.trg,
        "run": sum(task.action == "run" for task in plan.tasks),
        "shared": sum(bool(task.shared_with) for task in plan.tasks),
        "usd": plan.estimate.cost_usd,
    }


class RemoteSets:
    """Knows which remote datasets their sources have confirmed while this dashboard has run."""

    def __init__(self) -> None:
        self._confirmed: set[tuple[Dataset, str, str]] = set()

    def check(self, configs: Iterable[Config], mirrors: Mapping[str, str]) -> list[Problem]:
        """Ask the sources, and return the warnings. Raises ConfigError for what they lack."""
        from translations_taskgraph.planning.online import check_online  # Slow to import.

        together = Findings()
        for config in configs:
            check_online(config, mirrors, findings := Findings(config.origin.locations))
            if not (findings.errors or findings.warnings):
                self._confirmed.update(_remote(config))
            together.errors += findings.errors
            together.warnings += findings.warnings
        together.raise_errors()
        return in_order(together.warnings)

    def unconfirmed(self, configs: Iterable[Config], plans: Iterable[Plan]) -> list[str]:
        """The names of those that the plans would fetch."""
        names: dict[str, None] = {}
        for config, plan in zip(configs, plans, strict=True):
            imports = (t for t in plan.tasks if STAGES[t.stage].makes == "dataset")
            fetched = {task.dataset for task in imports if task.action == "run"}
            unknown = (each[0] for each in _remote(config) if each not in self._confirmed)
            names |= dict.fromkeys(str(each) for each in unknown if str(each) in fetched)
        return list(names)


def _remote(config: Config) -> Iterator[tuple[Dataset, str, str]]:
    for dataset in config.origin.datasets.values():
        if dataset.source.address or dataset.source.library:
            yield dataset, config.experiment.src, config.experiment.trg
