"""One attempt at a task: fetch, restore, call the stage, publish."""

import json
import resource
import shutil
import threading
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec

from translations_taskgraph.config.stages import FUNCTIONS, STAGES
from translations_taskgraph.protocol.keys import content_key
from translations_taskgraph.protocol.layout import DOWNLOADS, NOTES, STAGE_WORK, WORK
from translations_taskgraph.protocol.manifest import (
    ARTIFACTS,
    MANIFEST,
    OUTPUTS,
    PROGRESS,
    Describer,
    Manifest,
    write_json,
)
from translations_taskgraph.protocol.spec import Source, Spec
from translations_taskgraph.runner.copies import copies, record_copy
from translations_taskgraph.runner.inputs import Fetcher, local_files
from translations_taskgraph.runner.monitor import TaskMonitor
from translations_taskgraph.runner.pace import measure_pace
from translations_taskgraph.runner.stores.base import Damaged, Store
from translations_taskgraph.runner.tools import mismatched_tools
from translations_taskgraph.runner.tracking.tracker import Tracker
from translations_taskgraph.runner.worker import Worker
from translations_taskgraph.stages.context import BadInput, Context, Input, Stopped, link_or_copy
from translations_taskgraph.stages.marian.names import CHECKPOINT
from translations_taskgraph.system.files import sync


class Attempt:
    def __init__(
        self, task_id: str, spec: Spec, folder: Path, store: Store, worker: Worker
    ) -> None:
        self._task_id = task_id
        self._spec = spec
        self._store = store
        self._worker = worker
        self._artifacts = folder / ARTIFACTS
        self._scratch = folder / WORK
        self._out = self._scratch / "out"
        self._describer = Describer()
        self._fetcher = Fetcher(store, self._scratch / "inputs", self._describer)
        self._stopping = threading.Event()
        self._tracker = Tracker(task_id, spec, self._scratch / "tracking.jsonl", self._stopping)
        self._ends_on_signal = True

    def stop(self, *signal_details: Any) -> None:
        """The SIGTERM handler. A resumable stage saves its work; anything else ends here."""
        already = self._stopping.is_set()
        self._stopping.set()
        if self._ends_on_signal and not already:
            raise Stopped("stopped by a signal")

    def run(self) -> None:
        self._out.mkdir(parents=True)
        inputs = {each.task: self._fetcher.manifest(each.task) for each in self._spec.sources()}
        contents = {task: each.contents() for task, each in inputs.items()}
        key = content_key(self._spec, contents)
        # A rename drops a forced task's salt, and must still lead to its result.
        keys = msgspec.structs.replace(self._spec.keys, salt="")
        unsalted = content_key(msgspec.structs.replace(self._spec, keys=keys), contents)
        with self._store.exclusive(key):
            manifest = self._take_earlier(key) or self._work(key)
            self._publish(manifest)
            for each in {key, unsalted}:
                record_copy(self._store, each, self._spec.experiment, self._task_id)
        self._store.drop_checkpoints(key)
        self._tracker.publish(manifest, inputs)

    def close(self) -> None:
        self._ends_on_signal = False
        self._tracker.abandon()

    def _take_earlier(self, key: str) -> Manifest | None:
        spec = self._spec
        if spec.fresh or spec.always:
            return None
        unchanged = [spec.extends.task] if spec.extends and spec.extends.rest == 0 else []
        found = chain(unchanged, copies(self._store, key, spec.experiment))
        return next(filter(None, map(self._take, found)), None)

    def _take(self, earlier: str) -> Manifest | None:
        try:
            manifest = self._fetcher.manifest(earlier)
            files = list(filter(None, (self._copied(earlier, name) for name in manifest.files)))
        except Damaged as error:
            print(f"Not taking the earlier result: {error}.", flush=True)
            return None
        for file in files:
            link_or_copy(file, self._out / file.name)
        print(f"The inputs are the same as those of task {earlier}: taking its result.", flush=True)
        taken = {file.name: manifest.files[file.name] for file in files}
        return msgspec.structs.replace(manifest, files=taken, taken_from=earlier)

    def _copied(self, earlier: str, name: str) -> Path | None:
        """A model serves without its checkpoint, which only a longer training reads."""
        try:
            return self._fetcher.file(earlier, self._spec.label, name)
        except Damaged:
            stage = STAGES.get(self._spec.stage)
            if stage and stage.trains and name in CHECKPOINT:
                return None
            raise

    def _work(self, key: str) -> Manifest:
        """Checkpoints go by the content key too, so none ever meets other inputs than its own."""
        spec = self._spec
        tools = dict.fromkeys(spec.recipe.tools) if spec.kept else spec.recipe.tools
        if problem := mismatched_tools(tools):
            raise BadInput(problem)
        installed = FUNCTIONS.get(spec.recipe.run)
        if installed and installed.version != spec.recipe.version and not spec.kept:
            raise BadInput(
                "this stage has changed since the run was planned; run `translations train` again"
            )
        progress, interval = self._artifacts / PROGRESS, self._worker.checkpoint_seconds
        monitor = TaskMonitor(
            self._store,
            spec.keys.key,
            key,
            progress,
            self._describer,
            interval,
            self._tracker,
        )
        context = self._context(monitor)
        context.journal = self._store.journal(key, spec.keys.key) if spec.resumable else None
        stage = _stage_function(spec.recipe.run)
        self._ends_on_signal = not spec.resumable
        self._tracker.start_training(monitor.restored_tracking)
        stage(context, **spec.arguments)
        self._ends_on_signal = False
        local_files(spec)  # A file that changed while it was read would poison this key.
        files = {file.name: self._describer.describe(file) for file in sorted(self._out.iterdir())}
        notes_file = self._scratch / NOTES
        notes = json.loads(notes_file.read_bytes()) if notes_file.exists() else {}
        for warning in notes.pop("warnings", []):
            context.report.setdefault("warnings", []).append(warning)
        if spec.recipe.trial_lines and (
            pace := measure_pace(progress, context.working_since, notes.pop("gpu_readings", ()))
        ):
            notes["pace"] = pace
        report = context.report | self._tracker.report()
        return Manifest(files=files, report=report, usage=_usage(monitor, context) | notes)

    def _context(self, monitor: TaskMonitor) -> Context:
        spec, worker = self._spec, self._worker
        work = self._scratch / STAGE_WORK
        work.mkdir()
        downloads = self._scratch / DOWNLOADS
        return Context(
            out=self._out,
            work=work,
            languages=spec.recipe.languages,
            given={
                name: list(map(self._fetcher.input, each)) for name, each in spec.inputs.items()
            },
            monitor=monitor,
            local_files=local_files(spec),
            cpus=worker.cpus,
            gpus=worker.gpus,
            mirrors=worker.mirrors,
            downloads=downloads if downloads.is_dir() else None,
            resumed=spec.resumable
            and monitor.restore(work, same_key_only=spec.fresh or spec.forced),
            stopping=self._stopping,
            extends=self._shorter_training(),
            trial_lines=spec.recipe.trial_lines,
        )

    def _shorter_training(self) -> tuple[Input, dict[str, Any]] | None:
        if not (extends := self._spec.extends):
            return None
        source = Source(label=self._spec.label, task=extends.task, result="")
        return self._fetcher.input(source), extends.ending

    def _publish(self, manifest: Manifest) -> None:
        self._ends_on_signal = False
        for file in self._out.iterdir():
            file.chmod(0o444)
        shutil.move(self._out, self._artifacts / OUTPUTS)
        sync(self._artifacts / OUTPUTS)
        self._store.publish(self._artifacts / OUTPUTS, manifest)
        write_json(self._artifacts / MANIFEST, manifest)


def _stage_function(name: str) -> Any:
    return resolve_name(f"translations_taskgraph.stages.{FUNCTIONS[name].path}")


def _usage(monitor: TaskMonitor, context: Context) -> dict[str, Any]:
    uses = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return {
        "seconds": monitor.seconds_worked(),
        "cpu_seconds": round(sum(use.ru_utime + use.ru_stime for use in uses), 3),
        "peak_memory_bytes": max(use.ru_maxrss for use in uses) * 1024,
        "cpus": context.cpus,
        "gpus": context.gpus,
        "resumed_from": monitor.resumed_from,
    }
