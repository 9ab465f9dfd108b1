"""Scoring and comparing files of translations, with sacreBLEU's own command as the judge."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.judging.texts import answered, said, spoiled, write
from translations_taskgraph import ConfigError, compare
from translations_taskgraph.stages.data.sources import demo

SOURCES, REFERENCES = map(list, zip(*demo.part("test"), strict=True))
ON_FILES = {"test": ["text.[LANG]"], "src": "de", "trg": "en"}
OPTIONS = ["--test", "file_text.[LANG]", "--src", "de", "--trg", "en"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("text.de", SOURCES)
    write("text.en", REFERENCES)
    write("base.txt", spoiled(REFERENCES, 0.1, seed=1))
    write("good.txt", spoiled(REFERENCES, 0.03, seed=2))


def sacrebleu(reference, systems, *options):
    """Each metric's cells, p-values and signature. Its JSON output fails under NumPy 2."""
    command = [sys.executable, "-m", "sacrebleu", reference, "-i", *systems, "--paired-bs"]
    text = subprocess.check_output([*command, "-f", "text", "-w", "4", *options], text=True)
    cells = re.findall(r"([\d.]+) \(([\d.]+) ± ([\d.]+)\)", text)
    p_values, signatures = re.findall(r"p = ([\d.]+)", text), re.findall(r"nrefs\S+", text)
    step = len(signatures)
    return [(cells[n::step], p_values[n::step], signatures[n]) for n in range(step)]


def assert_agrees(language, references, tokenizer):
    systems = [
        write(f"{seed}.txt", spoiled(references, rate, seed))
        for seed, rate in enumerate((0.1, 0.1, 0.11))
    ]
    write("test.de", SOURCES[: len(references)])
    reference, test = write(f"test.{language}", references), "file_test.[LANG]"
    result = compare(*systems, test=test, src="de", trg=language)
    expected = sacrebleu(reference, systems, "-m", "bleu", "chrf", "--tokenize", tokenizer)
    expected += sacrebleu(reference, systems, "-m", "chrf", "--chrf-word-order", "2")
    metrics = ("bleu", "chrf", "chrf++")
    for metric, (cells, p_values, signature) in zip(metrics, expected, strict=True):
        for system, cell in zip(systems, cells, strict=True):
            ours, (score, mean, half) = result.score(system, test, metric), map(float, cell)
            figures = (ours.score, ours.low, ours.high)
            assert figures == pytest.approx((score, mean - half, mean + half), abs=0.001)
            assert ours.signature == signature
        own = [result.difference(system, test, metric).p_value for system in systems[1:]]
        assert [f"{each:.4f}" for each in own] == p_values
    assert any(0.05 < each.p_value < 0.5 for each in result.differences)


@pytest.mark.slow
def test_scores_intervals_and_p_values_are_sacrebleus():
    assert_agrees("en", REFERENCES, "13a")


@pytest.mark.slow
@pytest.mark.parametrize(("language", "tokenizer"), [("ru", "13a"), ("zh", "zh")])
def test_so_are_they_on_news_in_other_scripts(shared, language, tokenizer):
    news = min((shared / "data/ntrex").glob(f"news.{language}*")).read_text().split("\n")[:120]
    assert_agrees(language, news, tokenizer)


def test_a_system_against_itself_shows_no_difference(capsys, home):
    result = answered(capsys, "compare", "base.txt", "./base.txt", *OPTIONS)
    assert {
        (each["system"], each["delta"], each["p_value"], each["significant"], each["verdict"])
        for each in result["differences"]
    } == {("./base.txt", 0, 1, False, "no measurable difference")}
    assert (result["sentences"], result["settings"]) == ([], [])
    assert not home.database.exists()


def test_verdicts_and_the_sentences_that_changed_most(capsys):
    lines = spoiled(REFERENCES, 0.03, seed=2)
    write("good.txt", [*lines[:6], "", *lines[7:]])
    result = compare("base.txt", "good.txt", **ON_FILES)
    assert {each.verdict for each in result.differences} == {"better"}
    gains, (loss, *_) = result.sentences[:5], result.sentences[5:]
    assert gains[0].delta >= gains[-1].delta > 0
    assert (loss.line, loss.source, loss.translation) == (7, SOURCES[6], "")
    (empty,) = (c for c in result.checks if (c.system, c.name) == ("good.txt", "empty"))
    assert (empty.passed, empty.total) == (199, 200)
    text = said(capsys, "compare", "good.txt", "base.txt", *OPTIONS).out
    assert "base.txt is worse than good.txt on file_text.[LANG]: chrF -" in text


def test_windows_line_ends_and_a_mark_change_no_score():
    text = Path("base.txt").read_text()
    Path("windows.txt").write_bytes(text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"))
    assert not any(d.delta for d in compare("base.txt", "windows.txt", **ON_FILES).differences)


def test_the_page_escapes_text_and_replaces_only_an_earlier_page(capsys):
    name = write("<i>.txt", ["<script>alert(1)</script>", *REFERENCES[1:]])
    for _ in range(2):
        said(capsys, "compare", "base.txt", name, *OPTIONS, "-o", "page.html")
    page = Path("page.html").read_text()
    assert "&lt;i&gt;.txt is better than base.txt" in page and "&lt;script&gt;alert(1)" in page
    assert "<script" not in page and "<i>" not in page
    for target, words in (("text.en", "already there"), ("gone/page.html", "cannot write")):
        error = said(capsys, "compare", "base.txt", name, *OPTIONS, "-o", target, status=2).err
        assert words in error
    assert Path("text.en").read_text().splitlines() == REFERENCES


@pytest.mark.parametrize(
    ("other", "options", "words"),
    [
        ("short.txt", {}, r"short.txt has 199 lines, but file_text.\[LANG\] has 200"),
        ("empty.txt", {}, "empty.txt has 0 lines"),
        ("latin.txt", {}, "latin.txt, line 1: this is not UTF-8"),
        ("gone.txt", {}, 'there is no file or folder "gone.txt", and there is no run'),
        ("x" * 300, {}, "there is no file or folder"),
        (".", {}, "is not an export: it has no metadata.json"),
        ("good.txt", {"src": None}, "give --src and --trg"),
        ("good.txt", {"trg": "english"}, "is not a known language"),
        ("good.txt", {"trg": "de"}, "are the same language"),
        ("good.txt", {"trg": "fr"}, "there is no file text.fr"),
        ("good.txt", {"test": []}, "only a run has test sets of its own"),
        ("good.txt", {"test": ["demo_test", "demo_dev"]}, "one test set; choose it with --test"),
        ("good.txt", {"test": ["floers_dev"]}, 'did you mean "flores"'),
        ("good.txt", {"test": ["news-crawl_news.2020"]}, "has text in one language"),
        ("good.txt", {"on": "moon"}, "moon"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named(other, options, words):
    write("short.txt", REFERENCES[1:])
    write("empty.txt", [])
    Path("latin.txt").write_bytes("Grüße\n".encode("latin-1") * 200)
    with pytest.raises(ConfigError, match=words):
        compare("base.txt", other, **ON_FILES | options)
