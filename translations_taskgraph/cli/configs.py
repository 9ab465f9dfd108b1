"""The commands that read a config and run nothing."""

import gc
from argparse import Namespace
from typing import Any

# taskgraph comes first: while it is imported, it searches all loaded modules for each stack frame.
import taskgraph.generator  # noqa: F401

from translations_taskgraph.cli.main import DONE
from translations_taskgraph.cli.output import count, print_json, print_problems, say
from translations_taskgraph.cli.views.gpu_types_view import gpu_types_text
from translations_taskgraph.cli.views.plan_view import plan_text
from translations_taskgraph.config.places import place_named
from translations_taskgraph.config.problems import ConfigError
from translations_taskgraph.planning.sweeps import SweepPlan
from translations_taskgraph.runs import planning


def run_options(arguments: Namespace) -> dict[str, Any]:
    names = ("on", "revision", "target_stage", "start_stage", "force", "fresh", "upgrade", "set")
    options = {name: getattr(arguments, name) for name in names}
    return options | {"previous_groups": arguments.previous_group, "trial": arguments.trial}


def check(arguments: Namespace) -> int:
    warnings = planning.check(arguments.config, arguments.online, arguments.set)
    print_problems([], warnings, arguments.json)
    if not arguments.json:
        say(
            f"{', '.join(map(str, arguments.config))}: no errors, {count(len(warnings), 'warning')}"
        )
    return DONE


def plan(arguments: Namespace) -> int:
    if arguments.graph:
        from translations_taskgraph.cli.views.plan_picture import check_name, write_picture

        check_name(arguments.graph)
    gc.set_threshold(500_000)  # A graph is many objects, which all live until the command ends.
    result = planning.plan(
        arguments.config, gpu_types=arguments.gpu_types, **run_options(arguments)
    )
    gc.freeze()  # So Python need not search them for garbage when it exits, either.
    if arguments.graph:
        if isinstance(result, SweepPlan):
            raise ConfigError.of("--graph draws one experiment; choose one, with --set matrix=null")
        write_picture(result, arguments.graph)
    if arguments.json:
        print_json(result.as_json())
    else:
        is_local = place_named(arguments.on).is_this_machine
        if isinstance(result, SweepPlan):
            from translations_taskgraph.cli.views.sweep_view import sweep_plan_text

            say(sweep_plan_text(result, is_local))
        else:
            say(plan_text(result, is_local))
        if arguments.gpu_types:
            say(f"\n{gpu_types_text(result.gpu_types, is_local)}")
        if arguments.graph:
            say(f"The picture is in {arguments.graph}")
        print_problems([], result.warnings, as_json=False)
    return DONE
