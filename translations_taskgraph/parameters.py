"""Our taskgraph parameters. They hold all that a graph depends on, so building one is pure."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import json
from msgspec.structs import replace
from taskgraph.util.schema import Schema
from taskgraph.util.vcs import get_repository

from translations_taskgraph.config.destinations import is_name, without_end_slash
from translations_taskgraph.config.loading import Config, load_config, validate
from translations_taskgraph.config.outside_models import with_revisions
from translations_taskgraph.config.places import TASKCLUSTER
from translations_taskgraph.config.site.model import Site
from translations_taskgraph.config.sources.local_files import LocalFiles, describe_files
from translations_taskgraph.config.trial import cut_down

_PACKAGE = Path(__file__).parent
TREE = _PACKAGE / "_tree" if (_PACKAGE / "_tree").is_dir() else _PACKAGE.parent
"""The folder that holds `taskcluster/`, `.taskcluster.yml` and `configs/`."""

PLACEHOLDER_REPOSITORY = "https://github.com/example/translations-taskgraph"
"""taskgraph wants a GitHub URL even where there is no repository. It is never contacted."""


class TrainingParameters(Schema, rename=None, kw_only=True):  # type: ignore[misc,call-arg]
    training_config: dict[str, Any]
    local_files: LocalFiles
    # The site file's destinations, by name.
    buckets: dict[str, str]
    # With `existing_tasks`, what planning found: see planning/reuse.py.
    reused_results: dict[str, str]
    salts: dict[str, str]
    # The spec of each training that resumes a checkpoint of an earlier release, by label.
    kept_trainings: dict[str, Any] = {}  # noqa: RUF012
    # The labels of the spare inputs that are neither reused nor made again.
    lost_spares: list[str] = []  # noqa: RUF012
    # What each training with a raised budget carries on from, by label.
    extensions: dict[str, Any] = {}  # noqa: RUF012
    # Each model on the Hub as the config writes it, and with the commit that planning found.
    revisions: dict[str, str] = {}  # noqa: RUF012
    # Set while a plan builds a graph whose tasks end at their specs, and can never be created.
    outline: bool = False
    # The run whose config was edited in the dashboard, which the plan's reasons compare with.
    edited_run: str = ""
    # In a sweep's action on the embedded queue: the `local_files` of each of its experiments.
    sweep_files: list[LocalFiles] = []  # noqa: RUF012
    # The defaults that `training_config` was filled with, so that a later release can tell them.
    config_defaults: dict[str, Any] = {}  # noqa: RUF012
    # The name of the place where tasks run: see config/places.py.
    run_on: str
    # For tasks on Taskcluster, and in no key: the site's variables, and the hash of their code.
    task_environment: dict[str, str] = {}  # noqa: RUF012
    code_sha256: str = ""
    # The site file's section, which says where models are published.
    sagemaker: dict[str, Any] = {}  # noqa: RUF012


def default_parameters(repo_root: Path | None) -> dict[str, Any]:
    """For `taskgraph full` and its like, when no parameters file is given."""
    defaults: dict[str, Any] = {
        "training_config": lambda: load_config(TREE / "configs" / "ci.yml").as_data(),
        "local_files": {},
        "buckets": {},
        "reused_results": {},
        "salts": {},
        "run_on": TASKCLUSTER.name,
        "target_tasks_method": "train",
    }
    if not _is_on_github(repo_root or Path.cwd()):
        defaults |= dict.fromkeys(("base_repository", "head_repository"), PLACEHOLDER_REPOSITORY)
        defaults["project"] = PLACEHOLDER_REPOSITORY.rpartition("/")[2]
    return defaults


def _is_on_github(folder: Path) -> bool:
    try:
        url: str = get_repository(str(folder)).get_url()
    except (RuntimeError, OSError, subprocess.CalledProcessError):
        return False
    return url.startswith(("https://github.com/", "git@github.com:"))


def from_site(site: Site) -> dict[str, Any]:
    """The parameters that the site file gives."""
    sagemaker = json.decode(json.encode(site.sagemaker)) or {}
    if endpoint := sagemaker.get("endpoint"):  # Its instances are no part of a model.
        sagemaker["endpoint"] = {"max-request-bytes": endpoint["max-request-bytes"]}
    given = {key: value for key, value in sagemaker.items() if value}
    return {"buckets": dict(site.buckets), "sagemaker": given}


def for_config(
    parameters: Mapping[str, Any], config: Config, files: LocalFiles | None = None
) -> dict[str, Any]:
    """`parameters` for a run of `config` that reuses nothing yet."""
    data = config.as_data()
    _validated[:] = [(data, config)]
    return dict(parameters) | {
        "training_config": data,
        "local_files": describe_files(config.origin.files) if files is None else files,
        "buckets": dict(parameters.get("buckets", {})),
        "existing_tasks": {},
        "reused_results": {},
        "salts": {},
        "kept_trainings": {},
        "lost_spares": [],
        "extensions": {},
        "target_tasks_method": "train",
        "optimize_target_tasks": True,
        "do_not_optimize": [],
    }


def config_of(parameters: Mapping[str, Any]) -> Config:
    """The config in `parameters` as tasks see it: cut down if it is a trial's, and with the
    destination that its `upload-bucket` stands for."""
    config = _validate_once(parameters["training_config"])
    config = cut_down(config) if config.trial else config
    config = with_revisions(config, parameters.get("revisions", {}))
    if not (bucket := config.taskcluster.upload_bucket):
        return config
    destination = parameters["buckets"].get(bucket) if is_name(bucket) else bucket
    storage = replace(
        config.taskcluster, upload_bucket=destination and without_end_slash(destination)
    )
    return replace(config, taskcluster=storage)


def _validate_once(data: Any) -> Config:
    """Parameters may come from a file, so their config is validated again."""
    for seen, config in _validated:
        if seen is data:
            return config
    config = validate(data, folder=None)
    _validated[:] = [(data, config)]
    return config


# Every kind asks for the config, with a new `Parameters` around the same data.
_validated: list[tuple[Any, Config]] = []
