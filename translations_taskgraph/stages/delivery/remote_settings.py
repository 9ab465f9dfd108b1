"""An export as Firefox fetches it from Remote Settings: zstd files, and a record for each."""

import hashlib
import json
import math
import struct
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
import zstandard

from translations_taskgraph.config.languages import Language
from translations_taskgraph.config.presets import preset
from translations_taskgraph.config.trial import FROM_A_TRIAL
from translations_taskgraph.stages.context import BadInput
from translations_taskgraph.stages.firefox.export_format import (
    METADATA,
    is_from_trial,
    listed_files,
    read_export,
)
from translations_taskgraph.stages.firefox.model_binary import Item, read_items
from translations_taskgraph.stages.marian.files import SETTINGS_ITEM

RECORDS = "records.json"
VERSION = "3.0"
"""Firefox takes only the major version that its engine can run."""
LAST_MODIFIED = 1
"""A real server sets this itself. A constant keeps the files free of any time."""


@dataclass(frozen=True)
class FirefoxModel:
    attachments: dict[str, bytes]
    records: list[dict[str, Any]]
    metadata: dict[str, Any]
    """The fields of Mozilla's own `metadata.json`."""

    @property
    def pair(self) -> tuple[str, str]:
        return self.metadata["sourceLanguage"], self.metadata["targetLanguage"]

    def files(self) -> dict[str, bytes]:
        documents = {RECORDS: {"data": self.records}, METADATA: self.metadata}
        texts = {
            name: f"{json.dumps(each, indent=2)}\n".encode() for name, each in documents.items()
        }
        return self.attachments | texts


def for_firefox(export: Path) -> FirefoxModel:
    contents = read_export(export)
    if is_from_trial(export):
        raise BadInput(f"{export} {FROM_A_TRIAL}; train without --trial")
    try:
        described = json.loads((export / METADATA).read_bytes())
        items = read_items(contents["model"])
        settings = yaml.safe_load(items.pop(SETTINGS_ITEM).data.rstrip(b"\0"))
        common = {
            "sourceLanguage": _tag(described["source_language"]),
            "targetLanguage": _tag(described["target_language"]),
            "architecture": architecture_name(settings),
            "version": VERSION,
        }
    except (AttributeError, KeyError, ValueError, struct.error) as error:
        raise BadInput(f"{export} has no model or languages for Firefox: {error!r}") from None
    attachments, records = {}, []
    for (role, content), listed in zip(contents.items(), listed_files(export), strict=True):
        name = listed.removesuffix(".gz")
        packed = attachments[f"{name}.zst"] = zstandard.compress(content, 9)
        record = {
            "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{name}/{_sha256(content)}")),
            "last_modified": LAST_MODIFIED,
            "name": name,
            "fileType": role,
            "decompressedHash": _sha256(content),
            "decompressedSize": len(content),
            "attachment": {
                "hash": _sha256(packed),
                "size": len(packed),
                "filename": f"{name}.zst",
                "location": f"{name}.zst",
                "mimetype": "application/zstd",
            },
        }
        records.append(record | common)
    metadata = {
        "byteSize": len(contents["model"]),
        "hash": _sha256(contents["model"]),
        "modelConfig": settings,
        "modelStatistics": _statistics(items),
    }
    return FirefoxModel(attachments, records, common | metadata)


def architecture_name(settings: dict[str, Any]) -> str:
    """Firefox's name for a student's shape. Any other shape gets that of the nearest width."""

    def distance(name: str) -> int:
        shape = preset("production", name)["marian-args"]["training-student"]
        return abs(int(shape["dim-emb"] - settings["dim-emb"]))

    return min(("tiny", "base-memory", "base"), key=distance)


def _tag(written: str) -> str:
    """Firefox names Chinese by its script."""
    language = Language.parse(written)
    return f"zh-{language.script}" if language.code == "zh" else language.bcp47


def _statistics(items: dict[str, Item]) -> dict[str, int]:
    found = Counter(parameters=0)
    for name, item in items.items():
        if not name.endswith("_QuantMultA"):
            part = "embeddings" if name.endswith("Wemb") else name.partition("_")[0]
            count = math.prod(item.shape)
            added = {"parameters": count, f"{part}_parameters": count}
            found.update(added | {f"{part}_bytes": len(item.data)})
    return dict(found)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
