"""The hooks behind the actions' buttons and cron. Each holds the task of `.taskcluster.yml`."""

import re
from typing import NamedTuple

from translations_taskgraph.deployment.settings import (
    BRANCH_LEVEL,
    DEFAULT_BRANCH_LEVEL,
    UNTRUSTED_LEVEL,
    Json,
    Settings,
    project_of,
)

CRON_JOB = "pipeline"
_TEXT = {"type": "string"}
_TASK_ID = {"type": "string", "pattern": "^[A-Za-z0-9_-]{22}$"}


class ActionHook(NamedTuple):
    tasks_for: str
    level: str
    permission: str
    """The action's permission is `train`, or `generic` for cancel and rerun."""

    @property
    def stem(self) -> str:
        """Return the hook's id without the hash of `.taskcluster.yml`."""
        return f"in-tree-{self.tasks_for}-{self.level}-{self.permission}"


ACTION_HOOKS = [
    ActionHook("pr-action", UNTRUSTED_LEVEL, "generic"),
    ActionHook("pr-action", BRANCH_LEVEL, "generic"),
    ActionHook("pr-action", BRANCH_LEVEL, "train"),
    ActionHook("action", BRANCH_LEVEL, "generic"),
    ActionHook("action", BRANCH_LEVEL, "train"),
    ActionHook("action", DEFAULT_BRANCH_LEVEL, "generic"),
    ActionHook("action", DEFAULT_BRANCH_LEVEL, "train"),
]


def cron_hook_id(repository: str) -> str:
    return "cron/" + re.sub(r"[^\w/-]", "_", repository.removeprefix("https://github.com/"))


def hooks(settings: Settings) -> dict[str, Json]:
    """Return each hook's definition under `<group>/<id>`."""
    found = {f"{h.stem}/{settings.template_hash}": _action(settings, h) for h in ACTION_HOOKS}
    found |= {cron_hook_id(url): _cron(settings, url) for url in settings.deployment.repositories}
    return {f"{settings.hook_group}/{hook_id}": body for hook_id, body in found.items()}


def _action(settings: Settings, hook: ActionHook) -> Json:
    context = {
        "tasks_for": hook.tasks_for,
        "action": {"$eval": "payload.decision.action"},
        "push": {"$eval": "payload.decision.push"},
        # The hook fixes the level, so that a caller cannot claim a higher one.
        "repository": {"$merge": [{"$eval": "payload.decision.repository"}, {"level": hook.level}]},
        **{name: {"$eval": f"payload.user.{name}"} for name in ("input", "taskId", "taskGroupId")},
    }
    description = f"Runs the {hook.permission} actions of level {hook.level}."
    return _hook(settings, hook.stem, description, context) | {
        "triggerSchema": _trigger_schema(settings, hook)
    }


def _cron(settings: Settings, repository: str) -> Json:
    project = project_of(repository)
    context = {
        "tasks_for": "cron",
        "cron": {"job_name": CRON_JOB, "job_symbol": CRON_JOB},
        "push": {"revision": "HEAD", "branch": f"refs/heads/{settings.deployment.default_branch}"},
        "repository": {"url": repository, "project": project, "level": DEFAULT_BRANCH_LEVEL},
    }
    description = f"Runs the tests and the whole of configs/ci.yml for {repository}."
    return _hook(settings, f"cron of {project}", description, context) | {
        "schedule": settings.deployment.cron,
        "triggerSchema": {"type": "object", "additionalProperties": False},
    }


def _hook(settings: Settings, name: str, description: str, context: Json) -> Json:
    owner = settings.deployment.owner
    return {
        "metadata": {
            "name": name,
            "description": description,
            "owner": owner,
            "emailOnError": True,
        },
        "bindings": [],
        "schedule": [],
        "task": {"$let": context | {"ownTaskId": {"$eval": "taskId"}}, "in": settings.template},
    }


def _trigger_schema(settings: Settings, hook: ActionHook) -> Json:
    listed = {"enum": settings.deployment.repositories}
    fork = {"type": "string", "pattern": r"^https://github\.com/[\w.-]+/[\w.-]+$"}
    is_pull_request = hook.tasks_for == "pr-action"
    callback = {"enum": ["train"]} if hook.permission == "train" else _TEXT
    return _object(
        decision=_object(
            action=_object(
                **dict.fromkeys(("name", "title", "description", "symbol"), _TEXT),
                cb_name=callback,
                taskGroupId=_TASK_ID,
            ),
            push=_object(revision={"type": "string", "pattern": "^[0-9a-f]{40}$"}),
            repository=_object(
                url=fork if is_pull_request else listed,
                base_url=listed,
                project={"enum": sorted(set(map(project_of, settings.deployment.repositories)))},
            ),
        ),
        user=_object(
            input={}, taskId={"anyOf": [_TASK_ID, {"type": "null"}]}, taskGroupId=_TASK_ID
        ),
    )


def _object(**properties: object) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}
