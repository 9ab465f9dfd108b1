"""`translations plan` beside the bare import of taskgraph, at ten times the size, and with reuse.

    python benchmarks/planning.py ../shared/real-configs/retrain_hr/en-pl.yml

A fresh plan should take at most 2.5 times as long as the import, and ten times the datasets at most
ten times the time and memory. A plan that reuses 1,400 tasks should take at most twice as long as a
fresh plan of the same config. Every command runs from compiled bytecode, as after an installation.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

REPEATS, QUICK_REPEATS = 5, 21
"""A command of under a second varies by a third from run to run, so it is repeated more."""
GROWTH = 10
REUSABLE_TASKS = 1400
TASKS_PER_DATASET = 4


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def measure(command: list[str]) -> Usage:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    elapsed = time.perf_counter() - started
    return Usage(elapsed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def in_turn(commands: list[list[str]], repeats: int) -> list[Usage]:
    """Run the commands one after another, again and again, and give each one's medians."""
    rounds = [list(map(measure, commands)) for _ in range(repeats)]
    return [
        Usage(*map(statistics.median, zip(*runs, strict=True)))
        for runs in zip(*rounds, strict=True)
    ]


def with_more_datasets(config: Path, counts: dict[str, int], target: Path) -> Path:
    data = yaml.safe_load(config.read_text())
    for name, count in counts.items():
        data["datasets"][name] += [f"opus_{name}{number}/v1" for number in range(count)]
    target.write_text(yaml.safe_dump(data))
    return target


def pretend_to_train(config: Path, target: Path) -> None:
    """Finish a run of about 1,400 tasks on the real queue, with a worker that only pretends."""
    import pytest

    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.pretending import PretendWorker
    from translations_taskgraph import plan, train

    missing = max(0, REUSABLE_TASKS - len(plan(config).tasks))
    with_more_datasets(config, {"train": math.ceil(missing / TASKS_PER_DATASET)}, target)
    with pytest.MonkeyPatch.context() as patch:
        PretendWorker(patch)
        patch.setattr("translations_taskgraph.runs.embedded.check_machine", lambda *_, **__: [])
        assert train(target).state == "completed"
    print(f"{sum(task.action == 'reuse' for task in plan(target).tasks):,} tasks are reusable.")


def compare(name: str, one: Usage, peer_name: str, peer: Usage) -> None:
    for clock, own, other in zip(("elapsed", "processor"), one, peer, strict=False):
        print(f"{name} {own:.2f} s, {peer_name} {other:.2f} s: {own / other:.2f} times ({clock})")


def main(config: Path) -> None:
    plan = [str(Path(sys.executable).with_name("translations")), "plan"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= {"TRANSLATIONS_HOME": f"{folder}/home", "PYTHONPYCACHEPREFIX": folder}
        finished = Path(folder, "finished.yml")
        # This process must stay small, since a child's peak memory starts at its parent's.
        subprocess.run([sys.executable, __file__, config, finished], check=True)
        lists = yaml.safe_load(config.read_text())["datasets"]
        counts = {name: len(names) * (GROWTH - 1) for name, names in lists.items()}
        commands = [
            [sys.executable, "-c", "import taskgraph.generator"],
            [*plan, "--fresh", str(config)],
            [*plan, "--fresh", str(with_more_datasets(config, counts, Path(folder, "large.yml")))],
            [*plan, "--fresh", str(finished)],
            [*plan, str(finished)],
        ]
        measure(commands[-1])  # This compiles the bytecode.
        peer, small = in_turn(commands[:2], QUICK_REPEATS)
        large, fresh, reusing = in_turn(commands[2:], REPEATS)
    compare("plan", small, "import", peer)
    compare(f"{GROWTH} times the datasets", large, "plan", small)
    print(f"{GROWTH} times the datasets {large.megabytes:.0f} MB, plan {small.megabytes:.0f} MB")
    compare("plan with reuse", reusing, "fresh plan", fresh)


if __name__ == "__main__":
    (main if len(sys.argv) == 2 else pretend_to_train)(*map(Path, sys.argv[1:]))
