"""Run each task as a SageMaker training job, with its artifacts and checkpoints in S3."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from translations_taskgraph.aws import job_requests
from translations_taskgraph.aws.calls import Json, Refused, Unavailable, valid_name
from translations_taskgraph.aws.outages import unless_outage
from translations_taskgraph.aws.retries import Attempts, UsedUp
from translations_taskgraph.aws.s3 import Folder, S3Error
from translations_taskgraph.aws.training_jobs import (
    ALARM_STOPS,
    ALARM_TAG,
    TrainingJobs,
    why_it_ended,
)
from translations_taskgraph.config.pools import split_pool
from translations_taskgraph.config.problems import ConfigError
from translations_taskgraph.config.site.model import Site
from translations_taskgraph.launchers.polling import Busy, note, waits_of
from translations_taskgraph.launchers.protocol import Ended, Job
from translations_taskgraph.protocol import exit_status
from translations_taskgraph.protocol.layout import DEFINITION, Layout
from translations_taskgraph.protocol.manifest import (
    ARTIFACTS,
    LOG,
    MANIFEST,
    OUTPUTS,
    PROGRESS,
)
from translations_taskgraph.protocol.spec import Spec, spec_of
from translations_taskgraph.runner import code, container
from translations_taskgraph.runner.stores.base import Damaged
from translations_taskgraph.runner.stores.folder import FolderStore
from translations_taskgraph.runner.stores.remote_outputs import bring, mark_remote
from translations_taskgraph.runner.stores.s3 import Bucket
from translations_taskgraph.stages.marian.names import spare_files
from translations_taskgraph.system.files import write_atomically

_COMMAND = ["python3", "-m", code.__name__, container.__name__]
# How a job's failure reason starts, and what a retry policy calls that.
_NOT_OUR_FAULT = {"InternalServerError": "job-internal-error", "CapacityError": "capacity"}


class SageMakerService:
    name = "sagemaker"

    def __init__(self, settings: Site, layout: Layout, environment: Mapping[str, str]) -> None:
        if not ((site := settings.sagemaker) and site.image):
            raise ConfigError.of(
                f"--on {self.name} needs a section sagemaker, with role, bucket and image, "
                f"in the site file, {layout.root / 'site.yml'}"
            )
        self.poll_seconds = site.poll_seconds
        self.max_jobs = site.max_jobs
        self._store = FolderStore(layout, "")
        self._environment = dict(environment)
        self._site = site
        self._jobs = TrainingJobs(site.region)
        self._attempts: dict[str, Attempts] = {}
        self._not_before: dict[str, float] = {}
        self._bucket = Bucket(site.bucket, site.kms_key)

    def refusal(self, pool: str) -> str | None:
        instance_type = job_requests.instance_type(self._site, split_pool(pool)[0])
        try:
            self._jobs.describe(valid_name("check", self._code.url))
            return job_requests.unknown_type(self._jobs.api, instance_type)
        except (Refused, Unavailable, S3Error) as error:
            return unless_outage(error)

    @cached_property
    def _code(self) -> Folder:
        content = code.zipped_package()
        (file := job_requests.code_file(self._bucket.root, content)).write(content)
        return file

    def submit(self, job: Job) -> None:
        if (seconds := self._not_before.pop(job.task_id, 0) - time.monotonic()) > 0:
            raise Busy("its last job failed", seconds)
        attempt = self._bucket.attempt(job.task_id, job.run_id)
        with _errors_as_busy():
            if spec := spec_of(job.definition):
                self._upload_inputs(spec)
            # An environment value holds 512 characters, so all else travels in the bucket.
            (attempt / DEFINITION).write(json.dumps(job.definition).encode())
            (attempt / container.VARIABLES).write(json.dumps(self._environment).encode())
            try:
                self._jobs.create(self._request(job))
            except Unavailable as error:
                raise Busy(str(error), self._wait_after(job, error.kind, str(error))) from None

    def _request(self, job: Job) -> Json:
        machine, worker_class = split_pool(job.definition["workerType"])
        site, group = self._site, job.definition["taskGroupId"]
        request = job_requests.job_request(
            site, machine, worker_class == "spot", _COMMAND, self._code, self._input_bytes(job)
        )
        request["Environment"] |= self._bucket.environment()
        request["Environment"] |= {"TASK_ID": job.task_id, "RUN_ID": str(job.run_id)}
        request["Tags"].append({"Key": "translations:group", "Value": group})
        experiment = job.definition["tags"].get("experiment", "tasks")
        names = job_requests.experiment_name(experiment), valid_name(experiment, group)
        trial = self._jobs.trial_with_room(*names, site.tags)
        return request | {"TrainingJobName": _name(job), "ExperimentConfig": trial}

    def _input_bytes(self, job: Job) -> int | None:
        """The size of all that earlier tasks hand to this one. None if it fetches its own data."""
        if not (spec := spec_of(job.definition)) or spec.paths or not spec.sources():
            return None
        with suppress(Damaged, FileNotFoundError):
            manifests = map(self._store.manifest, spec.tasks_read())
            return sum(file.size for each in manifests for file in each.files.values())
        return None

    def _wait_after(self, job: Job, kind: str, message: str) -> float | None:
        """Return the wait that the task's retry policies set for this error. Raises UsedUp."""
        spec = spec_of(job.definition)
        policies = spec.arguments.get("retry", ()) if spec else ()
        return self._attempts.setdefault(job.task_id, Attempts(policies)).wait_after(kind, message)

    def _upload_inputs(self, spec: Spec) -> None:
        """Upload the user's files, and any input that was computed outside SageMaker."""
        for name, path in spec.paths.items():
            self._bucket.file(spec.recipe.files[name]).upload_once(Path(path))
        for task_id in spec.tasks_read():
            remote = self._bucket.result(task_id)
            if (remote / MANIFEST).size() is None:
                with suppress(Damaged, FileNotFoundError):  # The task will say what it lacks.
                    published = self._store.published(task_id)
                    files = self._store.manifest(task_id).files
                    for name in files:
                        file = bring(published.parent, name)
                        if file.exists() or name not in spare_files(files):
                            (remote / OUTPUTS / name).upload(file)
                    (remote / MANIFEST).upload(published / MANIFEST)

    def look(self, jobs: Sequence[Job]) -> dict[Path, Ended | None]:
        known: dict[Path, Ended | None] = {}
        with _errors_as_busy(even_refusals=True):
            for job in jobs:
                if (described := self._jobs.describe(_name(job))) is None:
                    continue
                # Deleting, and any status that is added one day, end as a missing job does.
                has_ended = described["TrainingJobStatus"] in ("Completed", "Failed", "Stopped")
                self._mirror(job, container.GROWING)
                known[job.folder] = self._end(job, described) if has_ended else None
        return known

    def _mirror(self, job: Job, names: Sequence[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                content = (self._bucket.attempt(job.task_id, job.run_id) / ARTIFACTS / name).read()
                before = waits_of(job) if name == PROGRESS else b""
                write_atomically(job.folder / ARTIFACTS / name, before + content)

    def _end(self, job: Job, described: Json) -> Ended:
        ended, status = self.forgotten(job), described["TrainingJobStatus"]
        if ended.exit_status == exit_status.DONE:
            return ended
        reason = why_it_ended(described)
        has_log = (job.folder / ARTIFACTS / LOG).exists()
        for line in () if has_log and ended.exit_status else self._jobs.last_log_lines(_name(job)):
            note(job, line)
        note(job, f"SageMaker ended the job {_name(job)} as {status}: {reason}")
        if status == "Stopped":
            return self._after_stop(job, described)
        if kind := next((v for k, v in _NOT_OUR_FAULT.items() if reason.startswith(k)), None):
            return self._after_fault(job, kind, reason)
        return ended if self._reported(job) is not None else Ended(job, exit_status.FAILED)

    def _after_stop(self, job: Job, described: Json) -> Ended:
        """Retry a stopped job, unless the low-GPU alarm stopped it: it would only idle again."""
        with suppress(Refused):
            if self._jobs.tags(described).get(ALARM_TAG) == ALARM_STOPS:
                note(job, "error: the low-GPU alarm stopped it; the same command resumes")
                return Ended(job, exit_status.FAILED)
        return Ended(job, None)

    def _after_fault(self, job: Job, kind: str, reason: str) -> Ended:
        try:
            seconds = self._wait_after(job, kind, reason) or 0
        except UsedUp as error:
            note(job, f"error: {error}")
            return Ended(job, exit_status.FAILED)
        self._not_before[job.task_id] = time.monotonic() + seconds
        return Ended(job, None)

    def _reported(self, job: Job) -> int | None:
        with suppress(FileNotFoundError):
            return int((self._bucket.attempt(job.task_id, job.run_id) / container.STATUS).read())
        return None

    def forgotten(self, job: Job) -> Ended:
        result = self._bucket.result(job.task_id)
        with _errors_as_busy(even_refusals=True):
            published = (self._bucket.attempt(job.task_id, job.run_id) / ARTIFACTS).names()
            self._mirror(job, [name for name in published if ".." not in name])
            with suppress(FileNotFoundError):
                manifest = (result / MANIFEST).read()
                mark_remote(job.folder, (result / OUTPUTS).url)
                write_atomically(job.folder / ARTIFACTS / MANIFEST, manifest)
                return Ended(job, exit_status.DONE)
            status = self._reported(job)
        return Ended(job, None if status in exit_status.KILLED_FROM_OUTSIDE else status)

    def stop(self, job: Job, now: bool) -> None:
        """`now` changes nothing: SageMaker always sends SIGTERM, and kills two minutes later."""
        with _errors_as_busy(even_refusals=True):
            self._jobs.stop(_name(job))


@contextmanager
def _errors_as_busy(even_refusals: bool = False) -> Iterator[None]:
    """Raise AWS's outages as Busy. Refusals can be too, so lapsed credentials lose no job."""
    temporary = (Unavailable, S3Error, Refused) if even_refusals else (Unavailable, S3Error)
    try:
        yield
    except temporary as error:
        raise Busy(str(error)) from None


def _name(job: Job) -> str:
    return valid_name(job.definition["metadata"]["name"], job.task_id, str(job.run_id))
