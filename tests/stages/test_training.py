import zipfile

import numpy as np
import pytest

from tests.stages.harness import corpus_folder, make_context
from tests.stages.marian_toys import ONE_PHASE, TRAINING, contents, pairs
from translations_taskgraph.stages.context import BadInput, Stopped
from translations_taskgraph.stages.marian.files import model_settings
from translations_taskgraph.stages.marian.names import CHECKPOINT
from translations_taskgraph.stages.modelling import trainer
from translations_taskgraph.stages.modelling.feed import curriculum
from translations_taskgraph.stages.modelling.feed.prepared_feed import prepare_feed
from translations_taskgraph.stages.modelling.training import finetune_student, train_student
from translations_taskgraph.stages.text.corpus import write_rows

pytestmark = pytest.mark.slow

BEST = "final.model.npz.best-chrf.npz"
TWO_STAGE = [
    {"mix": {"original": 0.6, "backtranslated": 0.4}, "until": {"backtranslated": 2}},
    *ONE_PHASE,
]


def validations(context):
    return [event["update"] for event in context.monitor.events if "validation" in event]


def stop_at(context, update):
    record = context.monitor.progress

    def progress(fields):
        record(fields)
        if fields["update"] >= update:
            context.stopping.set()

    context.monitor.progress = progress


def test_a_training_shorter_than_its_validation_period_ends_with_a_model(toys):
    files = contents(toys.teacher)

    assert set(files) == {BEST, *CHECKPOINT, "vocab.de.spm", "vocab.en.spm"}
    assert not any(str(toys.folder).encode() in data for data in files.values())


def test_interruptions_and_harmless_options_leave_the_same_bytes(toys, monkeypatch):
    monkeypatch.setattr(curriculum, "ROUND_LINES", 6000)
    inputs = {"backtranslated": corpus_folder(toys.folder, pairs(300, seed=2))}
    options = {"after": "600u", "valid-freq": 100, "early-stopping": 0}

    def attempt(extra=(), **fields):
        return toys.context(inputs, **fields), options | dict(extra)

    whole, chosen = attempt({"save-freq": 50})
    whole.monitor.due = True
    toys.train(chosen, whole, TWO_STAGE)
    assert whole.report["updates"] == 600
    assert whole.report["lines"]["backtranslated"] == 600
    assert whole.monitor.events[1].keys() == {"update", "cost", "words_per_second", "total"}

    # The machine goes off without notice, and a periodic checkpoint is all that is left.
    periodic = [saved for position, saved in whole.monitor.checkpoints if int(position[7:]) > 100]
    assert all(zipfile.ZipFile(file).testzip() is None for file in periodic[0].glob("*.npz"))
    second, chosen = attempt({"disp-freq": 7, "quiet": True}, resume_from=periodic[0])
    stop_at(second, 230)
    with pytest.raises(Stopped):
        toys.train(chosen, second, TWO_STAGE)

    position, saved = second.monitor.checkpoints[-1]
    third, chosen = attempt({"workspace": 99, "save-freq": 13}, resume_from=saved)
    toys.train(chosen, third, TWO_STAGE)
    assert 230 <= third.report["resumed_from_update"] == int(position[7:]) < 600
    assert contents(third.out) == contents(whole.out)


def test_a_stop_during_a_validation_falls_back_to_the_save_before_it(toys):
    slow_devset = {"devset": corpus_folder(toys.folder, pairs(300, seed=3))}
    options = {"after": "60u", "valid-freq": 40, "save-freq": 30}
    whole = toys.train(options, toys.context(slow_devset))

    first = toys.context(slow_devset)
    stop_at(first, 40)
    with pytest.raises(Stopped):
        toys.train(options, first)
    second = toys.train(
        options, toys.context(slow_devset, resume_from=first.monitor.checkpoints[-1][1])
    )

    assert validations(second) == [40, 60]
    assert contents(second.out) == contents(whole.out)


def test_stalling_moves_on_to_the_next_phase_and_then_stops(toys):
    context = toys.context({"backtranslated": corpus_folder(toys.folder, pairs(9000, seed=2))})
    frozen = {"learn-rate": 0.0, "valid-freq": 5, "early-stopping": 2}
    toys.train(
        frozen | {"early-stopping-epsilon": [0.01]}, context, TWO_STAGE, metric="ce-mean-words"
    )

    assert validations(context) == [5, 10, 15, 20, 25]
    assert (context.out / "final.model.npz.best-ce-mean-words.npz").exists()


def test_the_end_of_a_round_does_not_use_up_early_stopping(toys, monkeypatch):
    monkeypatch.setattr(curriculum, "ROUND_LINES", 7 * 16)
    frozen = {"learn-rate": 0.0, "valid-freq": 5, "early-stopping": 3}
    context = toys.train(frozen | {"early-stopping-epsilon": [0.01]}, metric="ce-mean-words")

    assert validations(context) == [5, 7, 10, 14, 15, 20]


def test_a_training_resumes_in_a_prepared_feed_without_reading_its_round_again(
    toys, monkeypatch, capsys
):
    monkeypatch.setattr(trainer, "REREAD_LINES", 100)
    prepare_feed(feed := toys.context())
    first, options = toys.context({"original-feed": feed.out}), {"after-epochs": 8}
    stop_at(first, 20)
    with pytest.raises(Stopped):
        toys.train(options, first)
    second = toys.context({"original-feed": feed.out}, resume_from=first.monitor.checkpoints[-1][1])
    toys.train(options, second)

    left = 8 * 600 - 16 * second.report["resumed_from_update"]
    assert f"feeding up to {{'original': {left}}} lines" in capsys.readouterr().out
    assert (second.report["lines"], second.report["updates"]) == ({"original": 4800}, 300)
    assert not list(second.work.glob("*.blocks"))


def test_members_differ_and_epochs_count_passes(toys):
    first, second = (toys.train({"after-epochs": 2}, member=member) for member in (1, 2))

    assert first.report["lines"] == {"original": 1200}
    assert first.report["updates"] == 1200 // 16
    assert contents(first.out)[BEST] != contents(second.out)[BEST]


def test_a_student_with_split_vocabularies_is_guided_and_finetuned(toys, tmp_path, capsys):
    rows = pairs(600)
    links = [" ".join(f"{n}-{n}" for n in range(len(source.split()))) for source, _ in rows]
    alignments = make_context(tmp_path).out
    names = ["tokens.de.zst", "tokens.en.zst", "alignments.zst"]
    # One-word pairs get no links, so that some batches have none at all.
    aligned = [(*row, line if len(line) > 3 else "") for row, line in zip(rows, links, strict=True)]
    write_rows([alignments / name for name in names], aligned)
    shape = {"transformer-decoder-autoreg": "rnn", "dec-cell": "ssru", "after": "40u"}
    gpu_only = {"fp16": True, "mini-batch-fit": True, "workspace": -4000, "devices": ["0", "1"]}

    student = toys.context({"alignments": alignments, "vocab": toys.build_vocab(split=True)})
    train_student(student, ONE_PHASE, "chrf", TRAINING | shape | gpu_only)
    assert "Using word alignments from TSV field no. 2" in capsys.readouterr().out
    tuned = toys.context({"alignments": alignments, "student": student.out})
    options = {"after": "3u", "dim-emb": 64, "learn-rate": 1e-5, "quantize-bits": 8}
    finetune_student(tuned, ONE_PHASE, "chrf", options)

    settings = model_settings(tuned.out / BEST)
    assert settings == model_settings(student.out / BEST)
    assert (settings["tied-embeddings"], settings["tied-embeddings-all"]) == (True, False)
    before, after = (np.load(each.out / BEST)["decoder_Wemb"] for each in (student, tuned))
    assert np.abs(before - after).max() < 0.02
    assert len(np.unique(after)) <= 256 < len(np.unique(before))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lern-rate": 0.1}, "lern-rate"),
        ({"transformer-heads": 5}, "Marian's train failed"),
        ({"max-length": 1}, "max-length"),
        ({"learn-rate": 1e30, "clip-norm": 0, "after": "99999u"}, "diverged"),
    ],
)
def test_bad_options_fail_with_their_reason(toys, options, message):
    with pytest.raises(BadInput, match=message):
        toys.train({"after": "20u", **options})


def test_a_vocabulary_from_elsewhere_is_checked_against_the_text(toys):
    rows = [(source, f"{target} ½") for source, target in pairs(100)]
    context = toys.train(
        {"after": "1u"}, toys.context({"original": corpus_folder(toys.folder, rows)})
    )

    assert "changes 100.0% of 100 sampled en lines" in context.report["warnings"][0]
