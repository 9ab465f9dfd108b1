"""What the stages do differently in a trial."""

import json
from itertools import chain

import pytest

from tests.stages.harness import as_input, corpus_folder, make_context, rows_of
from translations_taskgraph.runner.pace import measure_pace
from translations_taskgraph.stages.context import BadInput
from translations_taskgraph.stages.data import chunking, continuation, importing
from translations_taskgraph.stages.delivery.archiving import archive
from translations_taskgraph.stages.judging.gate import check_teacher
from translations_taskgraph.stages.marian.decoder import MarianDecoder
from translations_taskgraph.stages.text.blocks import BLOCK_LINES


def files(tmp_path, **texts):
    for name, lines in texts.items():
        (tmp_path / f"a.{name}").write_text("".join(f"{line}\n" for line in lines))
    return {f"a.{name}": tmp_path / f"a.{name}" for name in texts}


@pytest.mark.parametrize("wanted", [10, BLOCK_LINES, BLOCK_LINES + 7, 10 * BLOCK_LINES])
def test_an_import_draws_pairs_that_are_not_blank_from_beyond_the_first(tmp_path, wanted):
    pairs = [(f"Satz {n}" if n % 7 else "", f"句子 {n}") for n in range(2 * BLOCK_LINES)]
    given = files(tmp_path, de=[de for de, _ in pairs], en=[en for _, en in pairs])
    context = make_context(tmp_path, local_files=given, trial_lines=wanted)
    importing.import_parallel(context, {"importer": "file", "name": "a.[LANG]"})
    drawn, whole = rows_of(context.out), {pair for pair in pairs if pair[0]}
    assert context.report["lines_out"] == len(drawn) == min(wanted, len(whole))
    assert len(whole.intersection(drawn)) == len(drawn)
    assert 0.2 < len(set(drawn).intersection(pairs[BLOCK_LINES:])) / len(drawn) < 0.8


def test_an_import_reads_no_further_than_its_pool(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "TRIAL_POOL", 20)
    given = files(tmp_path, de=range(500), en=range(500))
    context = make_context(tmp_path, local_files=given, trial_lines=10)
    importing.import_parallel(context, {"importer": "file", "name": "a.[LANG]"})
    assert 10 <= max(int(de) for de, _ in rows_of(context.out)) < 30


@pytest.mark.slow
@pytest.mark.parametrize("shape", [{}, {"type": "s2s", "dim-rnn": 32}])
def test_a_trials_teacher_writes_until_its_length_is_used_up(toys, tmp_path, shape):
    def pieces(trial_lines):
        teacher = toys.train(shape | {"after": "60u"}, toys.context(trial_lines=trial_lines)).out
        options = {"beam-size": 2, "max-length-factor": 5, "no-spm-decode": True}
        decoder = MarianDecoder(make_context(tmp_path), [as_input(teacher)], ["de", "en"], options)
        (line,) = chain.from_iterable(decoder.translate(["hund katze maus"]))
        return len(line.split())

    assert pieces(None) < 10 and pieces(10) >= 20


def test_a_finished_corpus_and_its_alignments_are_cut_alike(tmp_path):
    given = files(tmp_path, de=["a b"] * 30, en=["c"] * 30, links=["1-0"] * 30)
    corpus = make_context(tmp_path, local_files=given, trial_lines=12)
    continuation.import_corpus(corpus, {"src": "a.de", "trg": "a.en"})
    links = make_context(tmp_path, {"corpus": corpus.out}, local_files=given, trial_lines=12)
    continuation.import_alignments(links, {"alignments": "a.links"})
    assert len(rows_of(corpus.out)) == links.report["lines_out"] == 12


@pytest.mark.parametrize(("trial_lines", "second"), [(None, ""), (10, "zwei")])
def test_only_a_trial_fills_a_blank_translation(tmp_path, trial_lines, second):
    inputs = {
        "corpus": corpus_folder(tmp_path, [("eins", "one"), ("zwei", "two")]),
        "translations": corpus_folder(tmp_path, [("uh",), ("",)], ["en"]),
    }
    context = make_context(tmp_path, inputs, trial_lines=trial_lines)
    chunking.join(context, "src")
    assert rows_of(context.out) == [("eins", "uh"), ("zwei", second)]


def test_a_gate_logs_what_it_would_have_stopped(tmp_path, capsys):
    (tmp_path / "metrics.json").write_text(json.dumps({"chrf": 2.0}))
    scores = {"scores": as_input(tmp_path, dataset="demo_test")}
    check_teacher(make_context(tmp_path, scores, trial_lines=10), 50)
    said = capsys.readouterr().out
    assert "a real run would stop: the teacher's mean chrF of 2.0" in said and "reaches" not in said


def test_the_archive_is_tested_but_gets_no_result(tmp_path):
    inputs = {"export": corpus_folder(tmp_path, [("a", "b")]), "reports": []}
    archive(make_context(tmp_path, inputs, trial_lines=10), str(tmp_path / "bucket"), "x", {})
    assert [file.name for file in (tmp_path / "bucket").rglob("*")] == [".trial"]
    with pytest.raises(BadInput):
        archive(
            make_context(tmp_path, inputs, trial_lines=10), f"{tmp_path}/bucket/.trial", "x", {}
        )


def pace_of(tmp_path, reports, *arguments):
    file = tmp_path / "progress.jsonl"
    file.write_text("".join(f"{json.dumps(each)}\n" for each in reports))
    return measure_pace(file, *arguments)


def test_a_training_is_timed_without_its_start_up_validations_and_restarts(tmp_path):
    reports = [
        {"time": 0, "update": 0, "total": 40},
        *({"time": at, "update": n, "cost": 9} for at, n in ((100, 10), (105, 20))),
        {"time": 150, "update": 20, "validation": {"chrf": 1}},
        *({"time": at, "update": n, "cost": 9} for at, n in ((300, 30), (305, 40))),
    ]
    pace = pace_of(tmp_path, reports, 290, [(50, 0), (102, 80), (140, 5), (301, 90)])
    assert pace.pop("validation_seconds") == 45
    assert pace == {"amount": 20, "unit": "updates", "seconds": 10, "gpu_percent": 85}


def test_lines_are_timed_from_the_end_of_start_up_and_without_those_of_an_earlier_attempt(tmp_path):
    reports = [{"time": 0, "done": 400}, {"time": 61, "done": 700}, {"time": 62, "done": 1000}]
    assert pace_of(tmp_path, reports, 60) == {"amount": 600, "unit": "lines", "seconds": 2}
    assert pace_of(tmp_path, reports, None) is None
