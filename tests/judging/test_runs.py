"""Listing, naming, scoring and comparing runs, on the real models that the release stored."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from tests.judging.texts import answered, said, write
from tests.support import write_config
from translations_taskgraph import ConfigError, Translator, compare, evaluate, plan, train
from translations_taskgraph.stages.data.sources import demo
from translations_taskgraph.stages.judging import bootstrap, evaluation

pytestmark = pytest.mark.slow

FINETUNING = "marian-args.training-student-finetuned.learn-rate"


def outputs(run, stage):
    task_id = next(task["task_id"] for task in run["tasks"] if task["stage"] == stage)
    return Path("home/tasks", task_id, "0/artifacts/build")


def test_runs_are_listed_and_filtered(released, capsys):
    stopped, finished = answered(capsys, "runs")["runs"]
    assert (stopped["experiment"], stopped["headline"]) == ("stopped", None)
    assert finished["task_group_id"] == released["finished"]["task_group_id"]
    assert (finished["src"], finished["trg"], finished["state"]) == ("de", "en", "completed")
    scores = [each["chrf"] for each in released["finished"]["metrics"]]
    assert [each["chrf"] for each in finished["metrics"]] == scores
    assert finished["cost_usd"] > 0 and finished["started"] < stopped["started"]
    assert answered(capsys, "runs", "--experiment", "finished")["runs"] == [finished]
    assert len(answered(capsys, "runs", "--pair", "deu-en")["runs"]) == 2
    assert said(capsys, "runs", "--pair", "zh-Hant-en").out == "No run matches.\n"
    assert "not a language pair" in said(capsys, "runs", "--pair", "german", status=2).err
    assert [line.split()[5] for line in said(capsys, "runs").out.splitlines()[1:]] == [
        "stopped",
        "completed",
    ]


def test_an_empty_home_has_no_runs_and_stays_empty(home, capsys):
    assert answered(capsys, "runs") == {"runs": []}
    assert not home.database.exists()


def test_a_name_or_a_prefix_stands_for_an_id(released, capsys):
    run_id = released["finished"]["task_group_id"]
    for name in ("finished", run_id[:3]):
        assert answered(capsys, "status", name)["task_group_id"] == run_id
        freeing = ["gc", "--keep", "0", "--dry-run", "--keep-group", name]
        assert run_id in answered(capsys, *freeing)["kept_groups"]
    planned = plan("finished.yml", start_stage="export", previous_groups=["finished"])
    assert f"from group {run_id}" in {task.reason for task in planned.tasks}
    assert 'did you mean "finished"?' in said(capsys, "status", "finishd", status=2).err
    assert "no run or experiment" in said(capsys, "gc", "--keep-group", "", status=2).err


def test_a_name_means_its_latest_run_but_not_of_several_pairs(pretend, tmp_path, capsys):
    def run(target):
        edits = {"datasets": {"train": ["opus_Books/v1"], "devtest": ["flores_dev"]}}
        base = {"experiment": {"name": "books", "src": "de", "trg": target, "preset": "laptop"}}
        config = write_config(tmp_path, edits, base)
        return train(config, target_stage="dataset", fresh=True).task_group_id

    _, latest = run("en"), run("en")
    assert answered(capsys, "status", "books")["task_group_id"] == latest
    other = run("fr")
    error = said(capsys, "cancel", "books", status=2).err
    assert f"{latest} (books, de-en)" in error and f"{other} (books, de-fr)" in error


def test_each_model_is_scored_from_its_stored_translations(released, monkeypatch):
    for name in ("translate_in_marian", "translate_in_engine"):
        monkeypatch.delattr(evaluation, name)
    stored = {each["stage"]: each for each in released["finished"]["metrics"]}
    for suffix, stage in {
        "": "evaluate-quantized",
        ":backward": "evaluate-backwards",
        ":train-teacher-model": "evaluate-teacher",
        ":evaluate-student": "evaluate-student",
        ":finetune-student": "evaluate-finetuned-student",
    }.items():
        result = evaluate(f"finished{suffix}")
        for metric in ("chrf", "bleu"):
            score = result.score(f"finished{suffix}", "demo_test", metric)
            assert score.score == pytest.approx(stored[stage][metric], abs=0.005)
            assert score.low < score.score < score.high
        assert result.src == ("en" if suffix == ":backward" else "de")


def test_a_model_translates_other_sets_as_its_run_would(released):
    pairs = demo.part("test")
    write("other.tsv", map("\t".join, reversed(pairs)))
    export = released["finished"]["export"]
    result = compare("finished", export, "finished:quantized", "finished:teacher", test="other.tsv")
    assert {d.delta for d in result.differences if d.system != "finished:teacher"} == {0}
    own = evaluate("finished:teacher").scores[0].score
    assert result.score("finished:teacher", "file_other.tsv").score == pytest.approx(own, abs=0.5)
    assert "capitals" in {each.name for each in result.checks if each.system == export}


def test_two_students_are_compared_and_the_differing_setting_is_named(
    released, capsys, monkeypatch
):
    edits = {
        "experiment.name": "hasty",
        FINETUNING: 5,
        "datasets.test": ["demo_test", "file_own.tsv"],
    }
    write("own.tsv", map("\t".join, demo.part("dev")[:20]))
    config = write_config(Path(), edits, yaml.safe_load(Path("finished.yml").read_text()))
    restart = ["--start-stage", "distillation-student-model-finetune"]
    text = said(capsys, "train", config, *restart, "--previous-group", "finished").out
    result = compare("finished", "hasty")
    assert f"quantized demo_test {result.score('hasty', 'demo_test')}" in " ".join(text.split())
    assert answered(capsys, "compare", "finished", "hasty") == result.as_json()
    assert result.difference("hasty", "demo_test").verdict == "worse"
    settings = {each.path: each.values for each in result.settings}
    assert settings[FINETUNING] == [0.0005, 5] and "experiment.name" not in settings
    assert settings["datasets.test"] == [["demo_test"], ["demo_test", "file_own.tsv"]]
    assert [each.name for each in result.datasets] == ["demo_test"]
    assert result.warnings[0].startswith("file_own.tsv is left out, since finished does not")
    cost = result.systems[1].cost
    assert 0 < cost.hours < cost.total_hours
    assert "1 in common + file_own.tsv" in said(capsys, "compare", "finished", "hasty").out

    Path("own.tsv").unlink()  # The run has its own copy.
    both = compare("finished", "hasty", test=["file_own.tsv"])
    assert both.datasets[0].sentences == 20 and "only 20 sentences" in both.warnings[0]
    with monkeypatch.context() as patch:
        patch.delattr(bootstrap, "measure")  # The new run has stored all that this needs.
        stored = evaluate("hasty").scores
    anew = evaluate(answered(capsys, "status", "hasty")["export"], test=["demo_test"]).scores
    assert [replace(each, system="hasty") for each in anew] == [
        each for each in stored if each.dataset == "demo_test"
    ]
    checks = answered(capsys, "status", "hasty")["behaviour"]["checks"]
    assert [(c.name, c.passed) for c in evaluate("hasty").checks] == [
        (each["name"], each["passed"]) for each in checks
    ]


@pytest.mark.parametrize(
    ("systems", "options", "words"),
    [
        (["finished", "finished:backward"], {}, "finished:backward translates en-de, not de-en"),
        (["finished", "finished"], {"trg": "fr"}, "finished translates de-en, not de-fr"),
        (["finished", "stopped"], {}, "stopped: run .* has no export; name one of stopped:"),
        (["finished", "stopped:teacher"], {}, "stopped:teacher: train-teacher-model.* is pending"),
        (["finished", "finished:pupil"], {}, "has no model pupil; name one of .*finished:student"),
    ],
)
def test_a_system_that_cannot_be_scored_is_named(released, systems, options, words):
    with pytest.raises(ConfigError, match=words):
        compare(*systems, **options)


def test_a_freed_model_is_named_unless_its_translations_are_enough(released, capsys):
    shutil.rmtree(outputs(released["finished"], "export"))
    assert evaluate("finished").scores
    with pytest.raises(ConfigError, match="finished: the outputs of export-de-en were freed"):
        evaluate("finished", test=["demo_dev"])
    said(capsys, "cancel", "stopped")
    said(capsys, "gc", "--keep", "0", "--drop-stopped")
    printed = said(capsys, "compare", "finished:teacher", "finished:student", status=2)
    assert "finished:teacher: the outputs of train-teacher-model" in printed.err
    assert not printed.out


def test_a_translator_serves_any_thread(released):
    sentence, expected = released["sentence"], released["translation"]
    with Translator("finished") as translator, ThreadPoolExecutor(4) as threads:
        assert (translator.src, translator.trg) == ("de", "en")
        assert set(threads.map(translator.translate, [sentence] * 12)) == {expected}
        assert translator.translate(f"{sentence}\n\n{sentence}") == f"{expected}\n\n{expected}"
        assert translator.translate_many(iter(["", sentence])) == ["", expected]
        with pytest.raises(TypeError, match="several texts"):
            translator.translate_many(sentence)
    for model, words in (
        ("finished:teacher", "only an export runs"),
        ("finished.yml", "is not an export"),
        (Path("gone"), "is not an export"),
    ):
        with pytest.raises(ConfigError, match=words):
            Translator(model)


def test_a_translator_that_is_never_closed_ends_quietly(released):
    code = "from translations_taskgraph import Translator as T; import sys; T(sys.argv[1]); "
    code += "kept = T(sys.argv[1]); print(kept.translate(sys.argv[2]))"
    arguments = [released["finished"]["export"], released["sentence"]]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (released["translation"], "")
