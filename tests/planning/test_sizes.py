"""Where a plan gets each dataset's size, and how that flows to the later stages."""

import bz2
import gzip
import json
import lzma
import zipfile

import pytest
import zstandard

from tests.graph.building import PRODUCTION
from tests.mirror import Mirror
from tests.support import as_json, translations, write_config
from translations_taskgraph import plan, train
from translations_taskgraph.config.sources.addresses import OPUS, OPUS_API
from translations_taskgraph.config.sources.records import SOURCES
from translations_taskgraph.planning.estimates import counting
from translations_taskgraph.runs.planning import check
from translations_taskgraph.stages.data.sources.demo import SIZES

MERGE = "corpus-merge-parallel"
LINES = [f"Строка {n}: {hash((n, 7)) % 10**9} <b>€</b> 第{n}行" for n in range(500)]
TEXT = "\n".join(LINES) + "\n"
UNIT = '<tu><tuv xml:lang="de"><seg>a\nb</seg></tuv><tuv xml:lang="en"><seg>c</seg></tuv></tu>'


def sizes(result):
    return {(each.dataset, each.language): (each.lines, each.known_from) for each in result.data}


def lines_of(result, stage):
    return sum(task.lines for task in result.tasks if task.stage == stage)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.de", TEXT.encode()),
        ("unended.de", TEXT.rstrip().encode()),
        ("windows.de", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("mac.de", TEXT.replace("\n", "\r").encode()),
        ("wide.de", TEXT.encode("utf-16")),
        ("unmarked.de", TEXT.encode("utf-16-le")),
        ("wider.de", TEXT.encode("utf-32")),
        ("a.de.gz", gzip.compress(TEXT.encode())),
        ("misnamed.de", lzma.compress(TEXT.encode())),
        ("a.de.bz2", bz2.compress(TEXT.encode(), 1)),
        ("a.de.zst", b"".join(zstandard.compress(f"{line}\n".encode()) for line in LINES)),
        ("a.tmx", f"<tmx><body>{UNIT * 500}</body></tmx>".encode()),
        ("wide.tmx", f"<tmx><body>{UNIT * 500}</body></tmx>".encode("utf-16")),
        ("a.po", b'\nmsgid "a"\nmsgstr ""\n"b"\n' * 500),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_files_records_are_counted(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    count = counting.count_file(tmp_path / name)
    assert (count.lines, count.is_whole) == (500, True)


def test_a_moses_zip_is_counted_by_its_text_and_a_damaged_file_is_not(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("README", "one line\n")
        archive.writestr("a.de-en.de", TEXT)
        archive.writestr("a.de-en.xml", "<link/>\n" * 9000)
    assert counting.count_file(tmp_path / "a.zip").lines == 500
    (tmp_path / "cut.gz").write_bytes(gzip.compress(TEXT.encode())[:-100])
    assert counting.count_file(tmp_path / "cut.gz") is None


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_large_file_is_judged_by_its_start(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(counting, "SAMPLE_BYTES", 1 << 20)
    text = "".join(f"{hash((n, 1)):020} und {hash((n, 2)):020}\n" for n in range(100_000))
    (tmp_path / "a.de").write_bytes(pack(text.encode()))
    count = counting.count_file(tmp_path / "a.de")
    assert (count.lines, count.is_whole) == (pytest.approx(100_000, rel=0.15), False)


def test_each_size_comes_from_the_best_source_and_a_count_beats_a_statement(tmp_path):
    (tmp_path / "own.tsv").write_text("Haus\thouse\n" * 70)
    edits = {
        "datasets.train": ["file_own.tsv", "opus_Books/v1", "opus_TED2020/v1"],
        "estimates.lines": {"file_own.tsv": 5, "opus_Books/v1": 51_467},
    }
    document = as_json("plan", write_config(tmp_path, edits))
    known = {each["dataset"]: (each["lines"], each["known_from"]) for each in document["data"]}
    assert known["file_own.tsv"] == (70, "counted")
    assert known["opus_Books/v1"] == (51_467, "config")
    assert known["opus_TED2020/v1"] == (10_000, "assumed")
    assert known["demo_mono"] == (1500, "counted")


def test_the_demo_sets_have_the_sizes_that_their_record_states():
    assert {name.split(".")[0]: n for name, n in SIZES.items()} == SOURCES["demo"].lines


def test_sizes_flow_through_cleaning_and_caps(tmp_path):
    def planned(**edits):
        stated = dict.fromkeys(PRODUCTION["datasets"]["train"], 1_000_000)
        edits = {f"experiment.{key.replace('_', '-')}": value for key, value in edits.items()}
        return plan(write_config(tmp_path, {"estimates.lines": stated} | edits, PRODUCTION))

    whole, translate = planned(), "distillation-parallel-src-translate"
    assert 2e6 == lines_of(whole, "corpus-clean-parallel") > lines_of(whole, MERGE) > 1e6
    assert lines_of(whole, MERGE) > lines_of(whole, translate)
    assert lines_of(planned(trusted_datasets=PRODUCTION["datasets"]["train"]), MERGE) == 2e6
    caps = {"total": 2400, "per-dataset": 10_000}
    capped = planned(corpus_max_sentences=120_000, mono_max_sentences_src=caps)
    assert lines_of(capped, translate) == 120_000
    assert lines_of(capped, "distillation-mono-src-translate") == 2400
    assert capped.estimate.cost_usd < whole.estimate.cost_usd


def test_an_online_check_leaves_sizes_for_later_plans_and_no_password(tmp_path, home, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    private = "url_https://a.test/[LANG].txt?token=hunter2"
    edits = {"datasets.train": ["opus_Books/v1", private], "datasets.mono-src": ["hplt_mono/v2.0"]}
    config = write_config(tmp_path, edits)
    books = f"{OPUS}/OPUS-Books/v1/moses/de-en.txt.zip"
    row = {"corpus": "Books", "url": books, "source": "de", "target": "en"}
    with Mirror() as mirror:
        mirror.write_site(home.root)
        mirror.add(books)
        mirror.add(OPUS_API, json.dumps({"corpora": [row | {"alignment_pairs": 51_467}]}).encode())
        mirror.add("https://data.hplt-project.org/two/cleaned/deu_Latn_map.txt")
        for side in ("de", "en"):
            mirror.add(f"https://a.test/{side}.txt", b"x" * 70_000)
        before = plan(config)
        assert check(config, online=True) == []
    after = plan(config)
    assert sizes(before)["opus_Books/v1", None][1] == "assumed"
    assert sizes(after)["opus_Books/v1", None] == (51_467, "online")
    assert sizes(after)[private, None] == (700, "online")
    assert sizes(after)["hplt_mono/v2.0", "de"][1] == "assumed"
    assert [task.key for task in after.tasks] == [task.key for task in before.tasks]
    assert "hunter2" not in (home.root / "sizes.json").read_text()
    assert "hunter2" not in translations("plan", config).stdout
    (home.root / "sizes.json").write_text('{"a": ')
    assert sizes(plan(config)) == sizes(before)


@pytest.mark.slow
def test_an_earlier_import_is_counted_even_when_it_must_run_again(tmp_path, home, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    name = "url_https://a.test/set.tsv"
    edits = {"target-stage": "dataset", "datasets": {"train": [name], "devtest": [name + "2.tsv"]}}
    edits["estimates.lines"] = {name: 9}
    with Mirror() as mirror:
        mirror.write_site(home.root)
        for url in ("https://a.test/set.tsv", "https://a.test/set.tsv2.tsv"):
            mirror.add(url, b"Haus\thouse\n" * 321)
        config = write_config(tmp_path, edits)
        assert train(config).state == "completed"
    for force in ([], ["dataset"]):
        later = plan(config, target_stage="corpus-clean-parallel", force=force)
        assert sizes(later)[name, None] == (321, "counted")
        assert lines_of(later, "corpus-clean-parallel") == 321
