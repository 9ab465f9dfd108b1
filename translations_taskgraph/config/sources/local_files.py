"""The user's own files: where a config names them, and what they hold."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from translations_taskgraph.config.checks.publishing import chained_locations
from translations_taskgraph.config.outside_models import HUB_PREFIX
from translations_taskgraph.config.problems import Findings, KeyPath, nearest, show
from translations_taskgraph.config.reading.spellings import section
from translations_taskgraph.config.sources.names import MONO_LISTS, Dataset, is_url
from translations_taskgraph.config.sources.starting_student import RUN_PREFIX, STUDENT, run_named
from translations_taskgraph.system.files import sha256_of

LocalFiles = dict[str, dict[str, str]]
"""The `path` and `sha256` of each local file, by its location as the config writes it."""


def named_locations(
    data: Mapping[str, Any], lists: Mapping[str, Mapping[Dataset, KeyPath]]
) -> Iterator[tuple[KeyPath, str]]:
    """Each local file or model folder that a config names, with the key that names it."""
    experiment = section(data, ("experiment",))
    for name, listed in lists.items():
        sides = [name.removeprefix("mono-")] if name in MONO_LISTS else ["src", "trg"]
        languages = tuple(experiment.get(side) or "" for side in sides)
        for dataset, path in listed.items():
            if all(languages):
                yield from ((path, location) for location in dataset.local_paths(languages))
    yield from ((path, each) for path, each in given_locations(data) if not is_url(each))
    yield from ((path, each) for path, each in chained_locations(data) if not is_remote(each))
    if (baseline := section(data, ("release",)).get("baseline")) and not is_url(baseline):
        yield ("release", "baseline"), baseline


def is_remote(location: str) -> bool:
    return is_url(location) or location.startswith("s3://")


def given_locations(data: Mapping[str, Any]) -> Iterator[tuple[KeyPath, str]]:
    """The URLs and paths of pretrained models, vocabularies and finished corpora."""
    corpora = section(data, ("continuation", "corpora"))
    paths: list[KeyPath] = [("continuation", "corpora", name) for name in corpora]
    for path in [("continuation", "vocab"), *paths]:
        yield from (((*path, key), value) for key, value in section(data, path).items() if value)
    for model in section(data, ("experiment", "pretrained-models")):
        path = ("experiment", "pretrained-models", model)
        given = section(data, path)
        for index, url in enumerate(given.get("urls") or []):
            if url and path == STUDENT and run_named(url) is not None:
                continue
            # Neither a server nor a model on the Hub is a place for files.
            if url and given.get("type") != "openai" and not url.startswith(HUB_PREFIX):
                yield (*path, "urls", index), url


def find_files(
    locations: Iterator[tuple[KeyPath, str]], folder: Path, findings: Findings
) -> dict[str, Path]:
    """The files behind `locations`; a model's folder gives each file in it."""
    files: dict[str, Path] = {}
    for key, location in locations:
        try:
            is_model = "pretrained-models" in key or key[0] in ("publish", "release")
            files |= _files_at(location, folder, is_model)
        except (OSError, RuntimeError) as error:
            findings.error(key, f"cannot read {show(location)}: {error}")
        except ValueError as error:
            may_be_run = key[:3] == STUDENT and "/" not in location
            advice = f". An earlier run is named as {RUN_PREFIX}{location}" if may_be_run else ""
            findings.error(key, f"{error}{advice}".replace("?.", "?"))
    return files


def _files_at(location: str, folder: Path, is_model: bool) -> dict[str, Path]:
    if "://" in location:
        raise ValueError(f"{show(location)} cannot be fetched; use an https URL or a path")
    path = folder / Path(location).expanduser()
    if is_model and path.is_dir():
        files = sorted(file for file in path.iterdir() if file.is_file())
        if not files:
            raise ValueError(f"the folder {path} is empty; it should hold a model")
        return {f"{location.rstrip('/')}/{file.name}": file for file in files}
    if not path.is_file():
        names = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        guess = nearest(path.name, set(names) - {path.name})
        advice = f"did you mean {show(guess)}?" if guess else "paths are relative to the config"
        raise ValueError(f"there is no file {path}; {advice}")
    with path.open("rb") as file:
        if not file.read(1):
            raise ValueError(f"{path} is empty; fill it, or remove it from the config")
    return {location: path}


def describe_files(files: Mapping[str, Path]) -> LocalFiles:
    hashes = {path: sha256_of(path) for path in set(files.values())}
    return {name: {"path": str(path), "sha256": hashes[path]} for name, path in files.items()}
