"""What the `train` action and a push's decision task share: from a config to its parameters."""

import hashlib
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from taskgraph import create
from taskgraph.decision import ARTIFACTS_DIR, write_artifact
from taskgraph.util.taskcluster import get_root_url

import taskcluster
from translations_taskgraph.config.defaults import defaults_of
from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.places import place_named
from translations_taskgraph.config.problems import ConfigError, Problem
from translations_taskgraph.config.site.model import Site, site_in
from translations_taskgraph.parameters import for_config, from_site
from translations_taskgraph.planning.experiments import list_run
from translations_taskgraph.planning.graph import build_graph
from translations_taskgraph.planning.plan import PLAN_ARTIFACT, make_plan
from translations_taskgraph.planning.sweeps import Sharing, related_groups
from translations_taskgraph.runner import bootstrap, worker
from translations_taskgraph.runner.code import zipped_package
from translations_taskgraph.runner.services import Services
from translations_taskgraph.transforms.hosting import IMAGE_TASK

logger = logging.getLogger(__name__)


def root_of(graph_config: Any) -> str:
    """Relative, since it shows in each task's source link."""
    return os.path.relpath(str(graph_config.root_dir))


def plan_run(
    parameters: Mapping[str, Any], config: Config, root: str, method: str = "train"
) -> dict[str, Any]:
    """The parameters that schedule what `config` still needs. Leaves the plan as an artifact."""
    site, services = site_in(Path(root)), connected_services()
    run = for_config({**parameters, **from_site(site)}, config, parameters["local_files"])
    run["target_tasks_method"] = method
    run["config_defaults"] = defaults_of(run["training_config"])
    graph, run_id = build_graph(run, root, outline=True), os.environ.get("TASK_ID", "")
    if services and method == "train" and not create.testing:
        groups = related_groups(services, run_id)
        sharing = Sharing.among(services, groups[1 : groups.index(run_id)])
        # The runs of a fresh sweep take their salt from the sweep's id, so that they still share.
        plan, reuse = make_plan(config, graph, services, site, groups[0], sharing.apply)
        reuse["existing_tasks"] |= {t.label: t.task_id for t in plan.tasks if t.shared_with}
        if not config.trial:
            list_run(run_id, config, graph, services)
    else:
        plan, reuse = make_plan(config, graph, services, site, run_id)
    for warning in plan.warnings:
        logger.warning("%s", warning)
    for task in plan.tasks:
        logger.info("%s %s: %s", task.action, task.label, task.reason)
    write_artifact(PLAN_ARTIFACT, plan.as_json())
    if place_named(run["run_on"]).is_hosted:
        run |= {"task_environment": _environment(site), "code_sha256": _publish_code()}
        run["do_not_optimize"] = [] if services else [IMAGE_TASK]
    return run | reuse


def connected_services() -> Services | None:
    """None in a dry run that has no deployment to ask."""
    if not {"TASKCLUSTER_PROXY_URL", "TASKCLUSTER_ROOT_URL"} & os.environ.keys():
        return None
    is_proxied = "TASKCLUSTER_PROXY_URL" in os.environ
    options = {} if is_proxied else taskcluster.optionsFromEnvironment()
    return Services(options | {"rootUrl": get_root_url()})


def _environment(site: Site) -> dict[str, str]:
    for prefix, mirror in site.mirrors.items():
        if "@" in urlsplit(mirror).netloc:
            message = "holds a password, which every task would publish; use a mirror without one"
            raise ConfigError([Problem(f"mirrors.{prefix}", None, message, "site.yml")])
    return worker.site_environment(site)


def _publish_code() -> str:
    """Write the package as an artifact, and return its hash."""
    content = zipped_package()
    (ARTIFACTS_DIR / bootstrap.ARTIFACT).write_bytes(content)
    return hashlib.sha256(content).hexdigest()
