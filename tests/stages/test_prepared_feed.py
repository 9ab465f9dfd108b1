"""The feed that a CPU worker prepares, and how a training carries on in it."""

from dataclasses import replace
from itertools import islice

import pytest

from tests.stages.harness import as_input, corpus_folder, make_context
from tests.stages.marian_toys import contents
from translations_taskgraph.stages.context import Stopped
from translations_taskgraph.stages.modelling.feed import feeding, prepared_feed
from translations_taskgraph.stages.modelling.feed.feeding import ShuffledCorpus
from translations_taskgraph.stages.modelling.feed.prepared_feed import (
    columns_of,
    find_prepared,
    prepare_feed,
)
from translations_taskgraph.stages.text.corpus import write_rows


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in (feeding, prepared_feed):
        monkeypatch.setattr(module, "BLOCK_LINES", 10)
    monkeypatch.setattr(feeding, "WINDOW_BLOCKS", 3)
    monkeypatch.setattr(prepared_feed, "FILE_BLOCKS", 4)


def aligned(tmp_path, size):
    corpus = corpus_folder(tmp_path, [(f"Straße {n}", f"路 {n}") for n in range(size)])
    folder = make_context(tmp_path).out
    names = ("tokens.de.zst", "tokens.en.zst", "alignments.zst")
    write_rows([folder / name for name in names], ((f"a {n}", f"b {n}", "") for n in range(size)))
    return {"corpus": as_input(corpus), "alignments": as_input(folder)}


def prepared(tmp_path, inputs):
    prepare_feed(context := make_context(tmp_path, inputs))
    return as_input(context.out)


def lines(context, blocks, start, count):
    return list(islice(ShuffledCorpus(context, "a", blocks, 1).lines(start), count))


@pytest.mark.parametrize(("languages", "links"), [(("de", "en"), True), (("en", "de"), False)])
def test_a_prepared_feed_gives_the_lines_that_a_copy_gives(tmp_path, languages, links):
    inputs = aligned(tmp_path, 107)
    context = make_context(tmp_path, {"feed": prepared(tmp_path, inputs)})
    columns = columns_of(inputs["corpus"], inputs["alignments"] if links else None, languages)
    paths = [source.path(name) for source, name in columns]
    assert lines(context, find_prepared(context, columns), 50, 300) == lines(
        context, paths, 50, 300
    )
    other = aligned(tmp_path, 108)["corpus"]
    assert find_prepared(context, columns_of(other, None, languages)) is None


@pytest.mark.parametrize("size", [120, 1200])
def test_the_first_line_after_a_resume_takes_one_window_whatever_the_size(tmp_path, size):
    inputs, spans = aligned(tmp_path, size), []
    whole = prepared(tmp_path, inputs)
    feed = replace(
        whole,
        path=lambda name: pytest.fail(name) if name.endswith(".zst") else whole.path(name),
        read_span=lambda *span: spans.append(span) or whole.span(*span),
    )
    context = make_context(tmp_path, {"feed": feed})
    blocks = find_prepared(context, columns_of(inputs["corpus"], None, context.languages))
    assert len(lines(context, blocks, 5 * size + 70, 1)) == 1
    assert len(spans) == 3


def test_a_block_that_arrives_damaged_is_read_from_the_verified_file(tmp_path):
    inputs = aligned(tmp_path, 30)
    whole = prepared(tmp_path, inputs)
    feed = replace(whole, read_span=lambda *span: whole.span(*span)[:-1] + b"?")
    context = make_context(tmp_path, {"feed": feed})
    blocks = find_prepared(context, columns_of(inputs["corpus"], None, context.languages))
    assert set(lines(context, blocks, 0, 30)) == {
        f"Straße {n}\t路 {n}\n".encode() for n in range(30)
    }


def test_a_stopped_preparation_resumes_to_the_same_bytes(tmp_path):
    inputs = aligned(tmp_path, 107)
    first, whole = make_context(tmp_path, inputs), make_context(tmp_path, inputs)
    prepare_feed(whole)
    first.monitor.progress = lambda fields: fields["done"] == 80 and first.stopping.set()
    with pytest.raises(Stopped):
        prepare_feed(first)
    second = make_context(tmp_path, inputs, resume_from=first.monitor.checkpoints[-1][1])
    prepare_feed(second)
    assert second.monitor.events[0]["done"] == 80
    assert contents(second.out) == contents(whole.out)
