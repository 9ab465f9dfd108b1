from collections import Counter
from itertools import islice

import pytest

from tests.stages.harness import corpus_folder, make_context
from tests.stages.marian_toys import pairs
from translations_taskgraph.stages.context import BadInput
from translations_taskgraph.stages.modelling.feed import curriculum, feeding
from translations_taskgraph.stages.modelling.feed.curriculum import Curriculum, Position, budget_of
from translations_taskgraph.stages.modelling.feed.feeding import Feed, ShuffledCorpus
from translations_taskgraph.stages.text.corpus import write_lines, write_rows

TWO_STAGE = [
    {"mix": {"original": 0.6, "backtranslated": 0.4}, "until": {"backtranslated": 2}},
    {"mix": {"original": 1.0}},
]


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(feeding, "BLOCK_LINES", 10)
    monkeypatch.setattr(feeding, "WINDOW_BLOCKS", 3)


def shuffled(tmp_path, name, size, seed=1):
    folder = corpus_folder(tmp_path, [(name, str(n)) for n in range(size)])
    return ShuffledCorpus(make_context(tmp_path), name, sorted(folder.iterdir()), seed)


@pytest.mark.parametrize("size", [25, 107])
def test_each_pass_has_every_line_once_and_can_be_entered_anywhere(tmp_path, size):
    corpus = shuffled(tmp_path, "a", size)
    lines = list(islice(corpus.lines(0), 3 * size))

    passes = [lines[at : at + size] for at in range(0, len(lines), size)]
    assert all(sorted(one) == sorted(b"a\t%d\n" % n for n in range(size)) for one in passes)
    assert passes[0] != passes[1] != passes[2]
    for start in range(2 * size):
        assert list(islice(corpus.lines(start), 40))[:size] == lines[start : start + min(40, size)]
    assert list(islice(shuffled(tmp_path, "a", size, seed=2).lines(0), size)) != passes[0]


def test_corpora_are_mixed_in_their_shares_throughout(tmp_path):
    corpora = {name: shuffled(tmp_path, name, 50) for name in "ab"}
    lines = b"".join(Feed(corpora, {}, {"a": 600, "b": 400})).splitlines()

    assert len(lines) == 1000
    for at in range(0, 1000, 100):
        assert Counter(line[:1] for line in lines[at : at + 100]) == {b"a": 60, b"b": 40}


@pytest.mark.slow
def test_links_between_pieces_are_the_same_from_several_processes(toys, tmp_path):
    rows = [(f"t{src}", trg, f"t{src}", trg, "0-0") for src, trg in pairs(50)]
    columns = [tmp_path / f"{n}.zst" for n in range(5)]
    write_rows(columns, rows)
    vocabs = sorted(toys.vocab.iterdir())

    def lines(**worker):
        corpus = ShuffledCorpus(make_context(tmp_path, **worker), "a", columns, 1, vocabs)
        return list(islice(corpus.lines(0), 50))

    assert lines(gpus=1, cpus=4) == (alone := lines())
    assert max(len(line.split(b"\t")[2].split()) for line in alone) > 1


def test_uneven_columns_fail_with_their_counts(tmp_path):
    folder = corpus_folder(tmp_path, [("a", "b")] * 12)
    write_lines(folder / "links.zst", ["0-0"] * 11)
    with pytest.raises(BadInput, match=r"corpus\.en\.zst has 12 lines but links\.zst has 11"):
        ShuffledCorpus(make_context(tmp_path), "a", sorted(folder.iterdir()), 1)


def test_budgets_take_the_first_limit_of_each_unit():
    options = {"after": "3Ku,2e,1.5Mt", "after-batches": 600, "after-epochs": 0}
    assert budget_of(options) == {"u": 600, "e": 2, "t": 1_500_000}
    with pytest.raises(BadInput, match="`after` cannot be 'soon'"):
        budget_of({"after": "soon"})


def rounds(sizes, budget):
    plan, position = Curriculum(TWO_STAGE, sizes, budget), Position()
    while position.phase < len(plan.phases):
        yield (current := plan.round_at(position))
        position = position.after(current.lines)
        position = position.next_phase() if current.ends_phase else position


def test_long_phases_are_cut_into_rounds_that_add_up(monkeypatch):
    monkeypatch.setattr(curriculum, "ROUND_LINES", 400)
    assert [each.lines for each in rounds({"original": 200, "backtranslated": 100}, {"e": 4})] == [
        {"original": 240, "backtranslated": 160},
        {"original": 60, "backtranslated": 40},
        {"original": 400},
        {"original": 100},
    ]


def test_a_short_budget_is_shared_between_the_phases():
    first, second = rounds({"original": 600, "backtranslated": 9000}, {"e": 1, "u": 600})
    assert (first.lines["original"], first.limits) == (300, {"u": 300})
    assert (second.lines, second.limits) == ({"original": 300}, {"u": 600})


def test_a_phase_without_its_corpus_is_left_out():
    assert [each.lines for each in rounds({"original": 50}, {"e": 2})] == [{"original": 100}]
