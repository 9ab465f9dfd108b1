"""Ask the Hub and servers about outside models, before any task does."""

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from typing import Any

import requests
import yaml

from translations_taskgraph.config import outside_models
from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.model import PretrainedModel
from translations_taskgraph.config.outside_models import CARD, TEXT, HubModel
from translations_taskgraph.config.problems import Findings, KeyPath, show
from translations_taskgraph.config.reading.reader import LOADER
from translations_taskgraph.config.sources.addresses import mirrored
from translations_taskgraph.config.stages import stages_making
from translations_taskgraph.planning.experiments import runs_of
from translations_taskgraph.planning.graph import Graph, build_graph
from translations_taskgraph.planning.history import History
from translations_taskgraph.planning.probing import ABSENT, TIMEOUT
from translations_taskgraph.runner.services import Missing
from translations_taskgraph.stages.context import BadInput, Transient
from translations_taskgraph.stages.downloads.hub_access import authorization, gate_advice
from translations_taskgraph.stages.outside.description import Description
from translations_taskgraph.stages.outside.server import CONTROL, Server


def with_revisions(
    config: Config,
    graph: Graph,
    history: History,
    mirrors: Mapping[str, str],
    findings: Findings,
    must_resolve: bool,
) -> Graph:
    """The graph with each model on the Hub at a commit.

    An experiment keeps the commit that it first found, or an edit to the model's card would have
    its corpus translated and its student trained again.
    """
    converting = stages_making("converted-model")
    wanted = {graph.nodes[label].spec.arguments["model"] for label in graph.of_stages(converting)}
    revisions: dict[str, str] = {}
    for key, model, hub in _hub_models(config):
        if hub.is_pinned or (written := model.urls[0]) not in wanted:
            continue
        earlier = () if set(converting) & set(config.force) else _earlier(config, graph, history)
        try:
            pinned = next((each[written] for each in earlier if written in each), None)
            if pinned := pinned or _look_up(config, key, hub, mirrors, findings):
                revisions[written] = pinned
        except Transient as error:
            report = findings.error if must_resolve else findings.warn
            advice = "a run needs its commit, so try again later or name that after an @"
            report(_path(key), f"{show(written)} could not be looked up: {error}; {advice}")
    if not revisions:
        return graph
    return build_graph({**graph.parameters, "revisions": revisions}, graph.root, outline=True)


def _earlier(config: Config, graph: Graph, history: History) -> Iterator[dict[str, str]]:
    """The revisions of the named groups and of the experiment's runs, the latest first."""
    own = (run.group_id for run in runs_of(config, graph, history))
    for group_id in (*config.previous_group_ids[::-1], *own) if history.services else ():
        assert history.services
        with suppress(Missing):
            recorded = yaml.load(history.services.read(group_id, "parameters.yml"), LOADER)
            yield recorded.get("revisions", {})


def check_hub_models(config: Config, mirrors: Mapping[str, str], findings: Findings) -> None:
    for key, model, hub in _hub_models(config):
        try:
            _look_up(config, key, hub, mirrors, findings)
        except Transient as error:
            findings.warn(_path(key), f"{show(model.urls[0])} could not be checked: {error}")


def check_servers(config: Config, findings: Findings, only: Container[Any] | None = None) -> None:
    """Ask each server to translate three digits, since some list their models to anyone.

    `only` holds the `server` arguments of the tasks that will run.
    """
    for key, model in outside_models.outside_models(config).items():
        access = outside_models.server_access(model)
        if not access or (only is not None and access not in only):
            continue
        described = Description(
            type=model.type,
            name=model.model or "",
            prompt=model.prompt or TEXT,
            options=dict(model.request or {}),
        )
        try:
            Server(access, described, timeout=TIMEOUT).ask(CONTROL)
        except BadInput as error:
            findings.error(_path(key), str(error))
        except Transient as error:
            findings.warn(_path(key), f"the server could not be checked: {error}")


def _path(key: str) -> KeyPath:
    return "experiment", "pretrained-models", key, "urls", 0


def _hub_models(config: Config) -> Iterator[tuple[str, PretrainedModel, HubModel]]:
    for key, model in outside_models.outside_models(config).items():
        if hub := HubModel.parse(model.urls[0]):
            yield key, model, hub


def _look_up(
    config: Config, key: str, hub: HubModel, mirrors: Mapping[str, str], findings: Findings
) -> str | None:
    """The model's address with its commit, unless it is unusable. Raises Transient in an outage."""
    model = outside_models.outside_models(config)[key]
    subject = show(model.urls[0])
    try:
        if not (answer := _get(hub.api_url, mirrors)):
            raise BadInput("is not on the Hub; check its name and revision, or set HF_TOKEN")
        pinned = HubModel(hub.repository, answer.json()["sha"])

        def read(name: str) -> bytes | None:
            file = _get(pinned.file_url(name), mirrors)
            return file.content if file else None

        pair = outside_models.languages_of(config, key)
        if problem := outside_models.why_not_usable(read, model.prompt or TEXT, pair):
            raise BadInput(problem)
        licence = outside_models.licence_in((read(CARD) or b"").decode(errors="replace"))
    except BadInput as error:
        findings.error(_path(key), f"{subject} {error}")
        return None
    except (requests.RequestException, KeyError) as error:
        raise Transient(f"the Hub gave no usable answer ({type(error).__name__})") from None
    if warning := outside_models.licence_warning(licence):
        findings.warn(_path(key), f"{subject} {warning}")
    return f"{outside_models.HUB_PREFIX}{pinned.repository}@{pinned.revision}"


def _get(url: str, mirrors: Mapping[str, str]) -> requests.Response | None:
    response = requests.get(mirrored(url, mirrors), headers=authorization(url), timeout=TIMEOUT)
    if advice := gate_advice(response.headers):
        raise BadInput(advice)
    # The Hub answers 401 for a model that does not exist, as it does for a private one.
    if response.status_code in (401, *ABSENT):
        return None
    if not response.ok:
        raise Transient(f"the Hub answered {response.status_code} {response.reason}")
    return response
