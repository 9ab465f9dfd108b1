"""The command of every pipeline task. It runs in a folder of its own."""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from translations_taskgraph.protocol import exit_status
from translations_taskgraph.protocol.layout import DEFINITION, WORK, Layout
from translations_taskgraph.protocol.manifest import ARTIFACTS, FAILURE, MANIFEST, write_json
from translations_taskgraph.protocol.spec import Spec, spec_of
from translations_taskgraph.runner import failures, worker
from translations_taskgraph.runner.attempt import Attempt
from translations_taskgraph.runner.failures import Failure
from translations_taskgraph.runner.secrets import load_secret
from translations_taskgraph.runner.stores.base import Store
from translations_taskgraph.runner.stores.folder import FolderStore
from translations_taskgraph.runner.watching.supervisor import supervise
from translations_taskgraph.runner.watching.watchdog import Watchdog
from translations_taskgraph.stages.context import BadInput, Transient

_RUNS_TO_START = 10
"""Without its store a task cannot count its failures, so its run's number has to do."""
_RESERVE_BYTES = 1 << 20
_NEARLY_FULL_BYTES = 16 << 20


def main() -> int:
    worker.stop_with_driver(os.environ)
    folder, task_id = Path.cwd(), os.environ["TASK_ID"]
    try:
        spec, store = _launched(folder) if (folder / DEFINITION).exists() else _on_taskcluster()
        earlier = failures.counted_failures(store.failure_reports())
    except (BadInput, Transient) as error:
        print(f"error: {error}")
        is_early = int(os.environ["RUN_ID"]) < _RUNS_TO_START
        return (
            exit_status.RETRY if isinstance(error, Transient) and is_early else exit_status.FAILED
        )
    machine = worker.Worker.from_environment(os.environ, spec.gpus)
    (folder / ARTIFACTS).mkdir(exist_ok=True)
    cores, gpus = "core" + "s" * (machine.cpus != 1), "GPU" + "s" * (machine.gpus != 1)
    print(f"{spec.label}: {machine.cpus} {cores}, {machine.gpus} {gpus}", flush=True)
    _reserve_room(folder / WORK)
    failure = supervise(
        lambda: Attempt(task_id, spec, folder, store, machine),
        Watchdog(task_id, spec, folder, machine),
        delay=failures.backoff_seconds(earlier),
    )
    # Few programs say so when a write fails for lack of room.
    if failure and failure.kind == "bug" and shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:
        failure = Failure("disk-full", f"the disk is full: {failure.message}")
    shutil.rmtree(folder / WORK, ignore_errors=True)
    if failure is None or (folder / ARTIFACTS / MANIFEST).exists():
        return exit_status.DONE
    return _report(failure, earlier, folder / ARTIFACTS / FAILURE)


def _reserve_room(scratch: Path) -> None:
    """Freed with the rest, so that even a full disk has room to say what happened."""
    with suppress(OSError):
        scratch.mkdir(exist_ok=True)
        (scratch / "reserve").write_bytes(os.urandom(_RESERVE_BYTES))


def _launched(folder: Path) -> tuple[Spec, Store]:
    spec = _instructions(json.loads((folder / DEFINITION).read_bytes()))
    load_secret(os.environ)
    if worker.BUCKET in os.environ:
        from translations_taskgraph.runner.stores.s3 import Bucket, S3Store  # Slow to import.

        run = os.environ["TASK_ID"], int(os.environ["RUN_ID"])
        return spec, S3Store(Bucket.from_environment(os.environ), *run)
    return spec, FolderStore(Layout(Path(os.environ[worker.HOME])), os.environ["TASK_ID"])


def _on_taskcluster() -> tuple[Spec, Store]:
    from translations_taskgraph.runner.services import Services
    from translations_taskgraph.runner.stores.taskcluster import (  # Slow to import.
        TaskclusterStore,
        retrying,
    )

    services = Services({"rootUrl": os.environ["TASKCLUSTER_PROXY_URL"]})
    task_id, run_id = os.environ["TASK_ID"], int(os.environ["RUN_ID"])
    definition = retrying(lambda: services.queue.task(task_id))
    spec = _instructions(definition)
    load_secret(os.environ)
    return spec, TaskclusterStore(services, task_id, run_id, definition["expires"], spec.index_root)


def _instructions(definition: dict[str, Any]) -> Spec:
    if (spec := spec_of(definition)) is None:
        raise BadInput("this task holds no instructions that this version can read")
    return spec


def _report(failure: Failure, earlier: list[str], file: Path) -> int:
    retry = failures.may_retry(failure.kind, earlier)
    advice = "Another attempt follows." if retry else failures.POLICIES[failure.kind].advice
    print(f"error ({failure.kind}): {failure.message}\n{advice}".strip(), flush=True)
    write_json(file, failure._asdict() | {"retry": retry})
    return exit_status.RETRY if retry else exit_status.FAILED


if __name__ == "__main__":
    sys.exit(main())
