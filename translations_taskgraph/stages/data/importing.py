"""Bring a dataset in from its source, as a corpus that every later stage can trust."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice
from pkgutil import resolve_name
from random import Random
from typing import Any

from translations_taskgraph.config.sources.names import Dataset
from translations_taskgraph.stages.context import Context, Stopped
from translations_taskgraph.stages.data import sources
from translations_taskgraph.stages.data.batches import Batch, ImportRequest
from translations_taskgraph.stages.data.formats.text import single_lines
from translations_taskgraph.stages.text.blocks import create_blocks, encode, output_paths
from translations_taskgraph.stages.text.funnel import Funnel

TRIAL_POOL = 500_000
"""A trial draws from this many more lines than it takes. Many sets are sorted, so their very first
lines are unlike the rest, and rates taken on those would mislead a plan."""


def import_parallel(context: Context, source: Mapping[str, Any]) -> None:
    request = ImportRequest(Dataset(source["importer"], source["name"]))
    batches = _read(context, request)
    if kind := source.get("augmentation"):
        from translations_taskgraph.stages.text.augmentation import augment

        batches = augment(context, kind, batches, request.funnel)
    _write(context, batches)
    _finish(context, request.funnel)


def import_mono(
    context: Context, source: Mapping[str, Any], cap: int | None, min_doc_score: float | None
) -> None:
    request = ImportRequest(Dataset(source["importer"], source["name"]), cap, min_doc_score)
    batches, funnel = _read(context, request), request.funnel
    if cap is None:
        _write(context, batches)
    else:
        from translations_taskgraph.stages.text.thinning import write_sample

        (path,) = output_paths(context)
        write_sample((lines for (lines,) in batches), cap, path, context)
        funnel.drop("over the cap", max(funnel.lines_out - cap, 0))
    _finish(context, funnel)


def _read(context: Context, request: ImportRequest) -> Iterator[Batch]:
    """The source's sentences, each on one line, and none blank. A trial takes a few."""
    read = resolve_name(f"{sources.__name__}.{request.dataset.source.reader}")
    batches = read(context, request)
    if context.trial_lines:
        batches = _trial_sample(batches, context.trial_lines, request.funnel)
    for batch in batches:
        if context.stopping.is_set():
            raise Stopped
        columns = [single_lines(column) for column in batch]
        request.funnel.lines_in += len(columns[0])
        if not all(map(all, columns)):
            columns = _without_blanks(columns, request.funnel)
        context.progress(done=request.funnel.lines_in)
        yield columns


def _trial_sample(batches: Iterable[Batch], lines: int, funnel: Funnel) -> Iterator[Batch]:
    """Lines that are dropped do not count, so more are drawn until there are enough."""
    rows = (row for batch in batches for row in zip(*batch, strict=True))
    pool = list(islice(rows, lines + TRIAL_POOL))
    Random(0).shuffle(pool)
    drawn = iter(pool)
    while some := list(islice(drawn, lines - funnel.lines_out)):
        yield list(zip(*some, strict=True))


def _write(context: Context, batches: Iterable[Batch]) -> None:
    with create_blocks(output_paths(context), context.cpus) as write:
        for batch in batches:
            write([encode(column) for column in batch])


def _without_blanks(columns: Sequence[Sequence[str]], funnel: Funnel) -> list[list[str]]:
    rows = list(zip(*columns, strict=True))
    keep = list(map(all, rows))
    halves = [row for row in rows if any(row) and not all(row)]
    funnel.drop("empty side", len(halves), halves)
    funnel.drop("blank", keep.count(False) - len(halves))
    return [list(compress(column, keep)) for column in columns]


def _finish(context: Context, funnel: Funnel) -> None:
    funnel.publish(context)
    if not funnel.lines_out:
        context.warn(f"this dataset is empty: {funnel}")
