import json

import pytest

from tests.stages.harness import as_input, corpus_folder, make_context
from tests.stages.marian_toys import contents, pairs
from translations_taskgraph.stages.context import GpuLost, OutOfMemory, Stopped, Transient
from translations_taskgraph.stages.judging.evaluation import evaluate
from translations_taskgraph.stages.marian.process import failure
from translations_taskgraph.stages.modelling.nbest import extract_best, nearest
from translations_taskgraph.stages.modelling.scoring import score_translations
from translations_taskgraph.stages.modelling.translating import DECODERS, translate_chunk
from translations_taskgraph.stages.text.corpus import read_lines, write_lines
from translations_taskgraph.stages.text.metrics import score


def chunks(tmp_path, **sides):
    folder = make_context(tmp_path).out
    for language, lines in sides.items():
        write_lines(folder / f"chunk-1.{language}.zst", lines)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("nbest", [False, True])
@pytest.mark.parametrize(("decoder", "models"), [("marian", 2), ("ctranslate2", 1)])
def test_every_line_gets_one_translation(toys, tmp_path, decoder, models, nbest):
    source = ["hund", "", "rot " * 3000, " ", "katze ||| 猫", "vogel", ""]
    given = chunks(tmp_path, de=source, en=["dog", *[""] * 4, "bird", ""])
    context = make_context(tmp_path, {"chunks": given, "models": [toys.teacher] * models})
    options = {"beam-size": 3, "max-length": 30, "precision": "float16"}
    translate_chunk(context, chunk=1, options=options, decoder=decoder, nbest=nbest)
    if nbest:
        assert len(next(read_lines(context.out / "nbest.zst")).split("\t")) == 3
        context = make_context(tmp_path, {"chunks": given, "nbest": context.out})
        extract_best(context, chunk=1)

    lines = list(read_lines(context.out / "corpus.en.zst"))
    assert (len(lines), lines[0], lines[1], lines[5]) == (7, "dog", "", "bird")
    assert context.monitor.events[-1] == {"done": 7, "total": 7}


def test_an_empty_chunk_needs_no_model(tmp_path):
    context = make_context(tmp_path, {"chunks": chunks(tmp_path, en=[]), "models": None})
    translate_chunk(context, chunk=1, options={}, backward=True)
    assert list(read_lines(context.out / "corpus.de.zst")) == []


@pytest.mark.slow
@pytest.mark.parametrize("decoder", DECODERS)
def test_a_stopped_translation_resumes_to_the_same_bytes(toys, tmp_path, decoder):
    # The first batches are slow, so that Marian's second thread does not start late and crash it.
    lines = ["rot " * 600] * 20 + [source for source, _ in pairs(1180)]
    inputs = {"chunks": chunks(tmp_path, de=lines), "models": toys.teacher}
    options = {"beam-size": 2, "mini-batch": 4, "maxi-batch": 5}
    whole, first = make_context(tmp_path, inputs, cpus=2), make_context(tmp_path, inputs)
    translate_chunk(whole, chunk=1, options=options, decoder=decoder)

    first.monitor.progress = lambda fields: fields["done"] > 100 and first.stopping.set()
    with pytest.raises(Stopped):
        translate_chunk(first, chunk=1, options=options, decoder=decoder)
    second = make_context(tmp_path, inputs, resume_from=first.monitor.checkpoints[-1][1])
    second.monitor.due = True
    translate_chunk(second, chunk=1, options=options, decoder=decoder)

    assert 100 <= second.monitor.events[0]["done"] < 1200
    assert contents(second.out) == contents(whole.out)


def test_the_translation_nearest_the_reference_wins_and_ties_go_to_the_first():
    lists = [["a cat", "the old dog", "the dogs"], ["xx", "yy"]]
    assert nearest(lists, ["the dog"] * 2) == ["the dogs", "xx"]


@pytest.mark.slow
def test_true_pairs_score_above_false_ones(toys, tmp_path):
    # Seen from English to German, the toy teacher is the backward model.
    rows = [("dog cat", "hund katze"), ("tree", "hund katze"), ("", ""), ("red " * 900, "rot")]
    corpus = corpus_folder(tmp_path, rows, ("en", "de"))
    context = make_context(tmp_path, {"corpus": corpus, "model": toys.teacher}, ("en", "de"))
    score_translations(context)

    true, false, *others = map(float, read_lines(context.out / "scores.zst"))
    assert false < -1 < true <= 0
    assert len(others) == 2


@pytest.mark.slow
def test_evaluation_scores_a_model_and_notices_leaked_pairs(toys, tmp_path):
    test = sorted(set(pairs(30, seed=5)))
    inputs = {"test": corpus_folder(tmp_path, test), "models": as_input(toys.teacher)}
    inputs["parallel"] = corpus_folder(tmp_path, test[:3] * 2 + [("hund", "hound")])
    context = make_context(tmp_path, inputs, ("en", "de"))
    evaluate(context, backward=True)

    metrics = json.loads((context.out / "metrics.json").read_text())
    assert metrics == context.report["metrics"]
    assert metrics["chrf"] > 80
    assert (metrics["beam"], metrics["pairs_in_training_corpus"]) == (4, 3)
    assert len((context.out / "translations.en.txt").read_text().splitlines()) == len(test)
    assert len(context.report["samples"]) == 5
    assert context.report["warnings"][0].startswith("3 of the")


@pytest.mark.parametrize(("language", "tokenizer"), [("zh_hant", "zh"), ("ja", "char")])
def test_bleu_splits_scripts_without_spaces(language, tokenizer):
    metrics = score(["今天天氣很好"], ["今天天氣很差"], language)
    assert metrics["bleu"] > 50
    assert f"tok:{tokenizer}|" in metrics["signatures"]["bleu"]


@pytest.mark.slow
@pytest.mark.parametrize("decoder", DECODERS)
def test_a_worker_without_its_gpu_says_so(toys, tmp_path, monkeypatch, decoder):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    inputs = {"chunks": chunks(tmp_path, de=["hund"]), "models": toys.teacher}
    with pytest.raises(GpuLost):
        translate_chunk(make_context(tmp_path, inputs, gpus=1), 1, {}, decoder)


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (-6, "CUDA error 2 'out of memory' - gpu/device.cu:38", OutOfMemory),
        (-9, "", OutOfMemory),
        (-6, "Error writing to file: No space left on device", OSError),
        (-11, "Segmentation fault", RuntimeError),
    ],
)
def test_failures_are_told_apart(status, error, kind):
    assert type(failure("train", status, [error], [])) is kind


@pytest.mark.parametrize("command", ["decode", "score"])
@pytest.mark.parametrize("errors", [["Segmentation fault"], ["De-allocated child 9 reshape"], []])
def test_a_crash_of_threads_that_share_a_graph_is_tried_again(command, errors):
    assert isinstance(failure(command, -6, errors, ["Loaded model config"]), Transient)
