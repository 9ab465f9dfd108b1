"""What must hold on this machine before a run starts, so that nothing fails hours into it."""

import os
import sys
import tempfile
from pathlib import Path

from translations_taskgraph.config import destinations
from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.problems import ConfigError, Findings, Problem, dotted, show
from translations_taskgraph.config.stages import stages_making
from translations_taskgraph.planning.graph import Graph
from translations_taskgraph.planning.outside_models import check_servers
from translations_taskgraph.planning.plan import Plan
from translations_taskgraph.protocol.spec import Spec
from translations_taskgraph.runner.tools import INSTALL_ADVICE, mismatched_tools, unbuildable_tools
from translations_taskgraph.runner.tracking.tracker import why_not_tracked

_LIBRARIES = ("numpy", "regex", "xxhash", "zstandard")


def check_machine(plan: Plan, graph: Graph) -> list[Problem]:
    """Raises ConfigError for what would fail, and returns warnings."""
    if sys.platform != "linux":
        raise ConfigError.of(f"tasks run on Linux only; there, {INSTALL_ADVICE}")
    from translations_taskgraph.launchers.hardware import Hardware
    from translations_taskgraph.stages.marian.cublas import load_cublas

    specs = _running(plan, graph)
    wanted: dict[str, str | None] = dict.fromkeys(_LIBRARIES if specs else ())
    for spec in specs:
        wanted |= spec.recipe.tools
    problems = [mismatched_tools(wanted)]
    if "ctranslate2" in wanted and Hardware.detect().gpus:
        problems.append(load_cublas())
    errors = [Problem("", None, problem) for problem in problems if problem]
    archives = [spec for spec in specs if spec.stage in stages_making("archive")]
    if errors := errors + list(filter(None, map(_unwritable, archives))):
        raise ConfigError(errors, plan.warnings)
    if unbuildable := unbuildable_tools(wanted):  # This may take minutes, so it comes last.
        raise ConfigError([Problem("", None, each) for each in unbuildable], plan.warnings)
    warnings = []
    if any(spec.tracking for spec in specs) and (notice := why_not_tracked(os.environ)):
        warnings.append(Problem("wandb-publication", None, notice))
    return warnings


def check_publishing(plan: Plan, graph: Graph) -> None:
    """If the run will publish, raise ConfigError unless we can use the bucket and SageMaker."""
    stages = stages_making("servable", "published")
    if specs := [spec for spec in _running(plan, graph) if spec.stage in stages]:
        from translations_taskgraph.aws.models import why_not_publishable  # Slow to import.

        given = specs[-1].arguments  # The last task needs the most.
        if problem := why_not_publishable(given.get("hosting") or given["storage"]):
            message = f"{problem}. To train without publishing, use --target-stage all-pr-pipeline"
            raise ConfigError([Problem("publish", None, message)], plan.warnings)


def check_tokens(plan: Plan, config: Config, graph: Graph) -> list[Problem]:
    """Raise ConfigError if a server that the run needs refuses it. Return warnings."""
    findings = Findings(config.origin.locations)
    check_servers(
        config, findings, [spec.arguments.get("server") for spec in _running(plan, graph)]
    )
    findings.raise_errors()
    return findings.warnings


def _running(plan: Plan, graph: Graph) -> list[Spec]:
    return [graph.nodes[task.label].spec for task in plan.tasks if task.action == "run"]


def _unwritable(spec: Spec) -> Problem | None:
    destination = spec.arguments["destination"]
    if not destinations.is_local(destination):
        return None
    folder = Path(destination)
    try:
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        tempfile.TemporaryFile(dir=nearest).close()  # Permission bits do not tell on every mount.
    except OSError as error:
        message = f"cannot write to {show(destination)}: {error.strerror}; choose another folder"
        return Problem(dotted(destinations.KEY), None, message)
    return None
