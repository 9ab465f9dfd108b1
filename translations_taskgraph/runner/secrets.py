"""Put the secrets that a task names into its environment, where the clients look."""

import json
import tempfile
from collections.abc import Mapping, MutableMapping

VARIABLE = "TRANSLATIONS_SECRET"


def load_secret(environment: MutableMapping[str, str]) -> None:
    """A secret maps variables to values. One that is a JSON object goes into a file, by its path.

    Without the secret the task goes on: tracking is optional, and a worker may have a service
    account of its own for the bucket.
    """
    for name in environment.get(VARIABLE, "").split():
        found = _from_aws(name) if name.startswith("arn:") else _from_taskcluster(name, environment)
        if isinstance(found, str):
            print(f"notice: the secret {name} {found}; going on without it", flush=True)
            continue
        for variable, value in found.items():
            environment[variable] = _as_file(value) if isinstance(value, dict) else str(value)


def _from_taskcluster(name: str, environment: Mapping[str, str]) -> dict[str, object] | str:
    """Return the secret's values, or why they cannot be had."""
    from taskcluster.exceptions import TaskclusterFailure

    import taskcluster
    from translations_taskgraph.runner.services import client

    options = {"rootUrl": environment["TASKCLUSTER_PROXY_URL"]}
    try:
        return dict(client(taskcluster.Secrets, options).get(name)["secret"])
    except (TaskclusterFailure, OSError) as error:
        status = getattr(error, "status_code", None)
        return "does not exist" if status == 404 else f"cannot be read ({status or error})"


def _from_aws(arn: str) -> dict[str, object] | str:
    """Return the secret's values, or why they cannot be had."""
    from translations_taskgraph.aws.calls import AwsService, Refused, Unavailable

    try:
        secret = AwsService("secretsmanager", arn.split(":")[3]).call(
            "get_secret_value", SecretId=arn
        )
        return dict(json.loads(secret["SecretString"]))
    except (Refused, Unavailable) as error:
        return f"cannot be read ({error})"
    except (KeyError, TypeError, ValueError):
        return "is not a JSON object"


def _as_file(value: object) -> str:
    """Readable by its owner alone, and outside the folder that is published."""
    with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
        json.dump(value, file)
    return file.name
