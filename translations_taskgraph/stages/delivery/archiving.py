"""Copy what a run made to a place that outlasts the queue's artifacts."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from translations_taskgraph.stages.context import Context, Transient
from translations_taskgraph.stages.delivery.buckets import Bucket, open_bucket
from translations_taskgraph.stages.marian.names import CHECKPOINT
from translations_taskgraph.stages.text.corpus import METRICS
from translations_taskgraph.system.files import sha256_of

INDEX = "index.json"
PROBE = ".trial"
CORPORA = ("parallel", "backtranslations", "distillation")
_CORPUS_FILES = ("corpus.", "tokens.", "alignments.")


def archive(context: Context, destination: str, experiment: str, config: Mapping[str, Any]) -> None:
    config_file, index = context.work / "config.yml", context.out / INDEX
    config_file.write_text(yaml.safe_dump(config, allow_unicode=True), encoding="utf-8")
    files = {config_file.name: config_file, **dict(_results(context))}
    listed: dict[str, dict[str, Any]] = {
        name: {"size": file.stat().st_size, "sha256": sha256_of(file)}
        for name, file in files.items()
    }
    content = {"experiment": experiment, "src": context.src, "trg": context.trg, "files": listed}
    index.write_text(json.dumps(content, indent=2, sort_keys=True) + "\n")
    if context.trial_lines:
        _try_writing(context, destination)
        return
    # Named by content, since a fresh training gives other bytes under the same cache key.
    identity = sha256_of(index)
    folder = f"{context.src}-{context.trg}/{safe_name(experiment)}/{identity[:16]}"
    with open_bucket(destination) as bucket:
        for done, (name, file) in enumerate(files.items(), 1):
            _copy(bucket, file, f"{folder}/{name}", listed[name]["sha256"])
            context.progress(done=done, total=len(files))
        _copy(bucket, index, f"{folder}/{INDEX}", identity)
    context.report["location"] = location = f"{destination.rstrip('/')}/{folder}"
    context.log(f"Archived {len(files)} files in {location}")


def _try_writing(context: Context, destination: str) -> None:
    """A trial archives nothing, but finds out whether this worker could."""
    (probe := context.work / PROBE).write_text("A trial tested this folder. Delete this freely.\n")
    with open_bucket(destination) as bucket:
        bucket.put(probe, PROBE)
        _copy(bucket, probe, PROBE, sha256_of(probe))
    context.log(f"This worker can write to {destination}. A trial archives nothing.")


def safe_name(experiment: str) -> str:
    """Make a folder name that is safe on any store, keeping the letters of every script."""
    name = re.sub(r"[^\w.-]+", "-", experiment).encode()[:120].decode(errors="ignore")
    return name.strip(".-") or "experiment"


def _results(context: Context) -> Iterator[tuple[str, Path]]:
    export = context.input("export")
    for name in export.names:
        yield f"export/{name}", export.path(name)
    # An export's weights have 8 bits, so adapting it later needs the student that it was made from.
    if not (students := context.given.get("student", ())):
        context.warn("the student's files are gone, so this archive cannot be adapted")
    for student in students:
        for name in sorted(set(student.names).difference(CHECKPOINT)):
            yield f"student/{name}", student.path(name)
    for report in context.inputs("reports"):
        if METRICS in report.names:
            yield f"scores/{report.label}.json", report.path(METRICS)
    for corpus in CORPORA:
        for role in (corpus, f"{corpus}-alignments"):
            for part in context.given.get(role, ()):
                for name in part.names:
                    if name.startswith(_CORPUS_FILES):
                        yield f"corpora/{corpus}/{name}", part.path(name)


def _copy(bucket: Bucket, file: Path, name: str, sha256: str) -> None:
    """Upload and verify the file, unless an earlier attempt has stored it intact."""
    if _stored_sha256(bucket, name) != sha256:
        bucket.put(file, name)
        if _stored_sha256(bucket, name) != sha256:
            raise Transient(f"the archived {name} does not match its SHA-256")


def _stored_sha256(bucket: Bucket, name: str) -> str | None:
    digest = hashlib.sha256()
    try:
        for block in bucket.blocks_of(name):
            digest.update(block)
    except FileNotFoundError:
        return None
    return digest.hexdigest()
