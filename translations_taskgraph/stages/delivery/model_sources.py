"""Bring a model to where SageMaker can read it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from translations_taskgraph.aws.s3 import Folder
from translations_taskgraph.config.checks.publishing import ARCHIVE_SUFFIX
from translations_taskgraph.stages.context import BadInput, link_or_copy
from translations_taskgraph.stages.delivery.archive_identity import content_identity
from translations_taskgraph.stages.delivery.model_archive import ARCHIVE, Servable
from translations_taskgraph.stages.firefox.export_format import METADATA, MODEL_CARD, listed_files
from translations_taskgraph.system.files import sha256_of

Fetch = Callable[[str], Path]
"""Gives a local file for a location, or raises BadInput."""


def gather(location: str, scratch: Path, fetch: Fetch) -> Path:
    """Fetch a model, and return its local archive or a local folder with its export's files."""
    if location.partition("?")[0].endswith(ARCHIVE_SUFFIX):
        return fetch(location)
    (folder := scratch / "given").mkdir(parents=True)

    def take(name: str) -> None:
        link_or_copy(fetch(f"{location.rstrip('/')}/{name}"), folder / name)

    take(METADATA)
    with suppress(BadInput):  # Repacking says what is wrong with the export.
        for name in (*listed_files(folder), MODEL_CARD):
            take(name)
    return folder


def from_s3(scratch: Path, url: str) -> Path:
    target = scratch / "downloads" / url.rpartition("/")[2]
    try:
        Folder(url).download(target)
    except FileNotFoundError:
        raise BadInput(f"there is no {url}") from None
    return target


def place_of(model: Servable, root: Folder) -> Folder:
    """Name the archive by its content, since the place that it came from could change or go."""
    name = content_identity(model.archive) if model.repacked else sha256_of(model.archive)
    return root / "models" / name / ARCHIVE
