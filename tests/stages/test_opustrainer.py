"""The real OpusTrainer: what it feeds, and trainings that are fed by it."""

import os
import random
import re
import signal
from collections import Counter
from contextlib import closing

import pytest
from sentencepiece import SentencePieceProcessor

from tests.graph.building import PRODUCTION, nodes
from tests.stages.harness import corpus_folder, make_context
from tests.stages.marian_toys import ONE_PHASE, TRAINING, contents, pairs
from tests.stages.test_training import TWO_STAGE, stop_at
from tests.support import wait_for
from translations_taskgraph.config.languages import Language
from translations_taskgraph.config.presets import modifiers
from translations_taskgraph.stages.context import OutOfMemory, Stopped
from translations_taskgraph.stages.modelling.feed import curriculum, opustrainer
from translations_taskgraph.stages.modelling.feed.feeding import ShuffledCorpus
from translations_taskgraph.stages.modelling.feed.opustrainer import OpusTrainerFeed
from translations_taskgraph.stages.modelling.training import train_student
from translations_taskgraph.stages.modelling.vocab import build_vocab
from translations_taskgraph.stages.text.corpus import write_rows
from translations_taskgraph.stages.text.words import split_words

MODIFIERS = modifiers("production", Language.parse("de"))
# No two words share a character, so that each piece shows which word it is of.
LEXICON = {"maß": "北京", "hund": "喜欢", "berg": "朋友", "pilz": "今天", "wo": "学校", ".": "。"}

MEANINGS = {letter: word for word, other in LEXICON.items() for letter in word.upper() + other}
KNOWN = set(MEANINGS)


def meanings(vocab, text, noise):
    """For each piece of `text`, the words of the lexicon or of `noise` that it has letters of."""
    owners = [MEANINGS.get(letter.upper()[0]) for letter in text]
    for match in re.finditer(r"\S+", text):
        if match[0] in noise:
            owners[match.start() : match.end()] = [match[0]] * len(match[0])
    spans = vocab.encode(text, return_type="offset_mapping")["offsets"]
    return [set(owners[start:end]) - {None} for start, end in spans]


def aligned(source, target, links):
    return source, target, *(" ".join(split_words(side)) for side in (source, target)), links


def crossing_rows(count):
    """German, and Chinese without spaces whose words are in the opposite order."""
    chance = random.Random(0)
    for _ in range(count):
        words = chance.sample(list(LEXICON)[:-1], 4)
        target = "".join(LEXICON[word] for word in reversed(words))
        yield aligned(" ".join(words) + ".", target + "。", "0-3 1-2 2-1 3-0 4-4")


def feed_of(tmp_path, corpora, lines, chosen=MODIFIERS, vocabs=(), seed=1, **fields):
    context, shuffled = make_context(tmp_path, **fields), {}
    for name, rows in corpora.items():
        columns = [context.out / f"{name}-{n}.zst" for n in range(len(rows[0]))]
        write_rows(columns, rows)
        shuffled[name] = ShuffledCorpus(context, name, columns, seed=1)
    return OpusTrainerFeed(context, chosen, seed, vocabs, shuffled, {}, lines)


def fed(*arguments, **options):
    with closing(feed_of(*arguments, **options)) as feed:
        return [line.split("\t") for line in b"".join(feed).decode().split("\n")[:-1]]


def alignments_of(tmp_path, rows):
    folder = make_context(tmp_path).out
    links = [" ".join(f"{n}-{n}" for n in range(len(source.split()))) for source, _ in rows]
    names = ["tokens.de.zst", "tokens.en.zst", "alignments.zst"]
    full = [(*row, line) for row, line in zip(rows, links, strict=True)]
    write_rows([folder / name for name in names], full)
    return folder


def test_only_the_tasks_that_use_a_tool_have_it_in_their_keys():
    def users(tool, graph):
        return {node.spec.stage for node in graph.values() if tool in node.spec.recipe.tools}

    edits = {"experiment.teacher-ensemble": 1, "experiment.teacher-decoder": "ctranslate2"}
    production, laptop = nodes(edits, PRODUCTION), nodes()
    students = {"distillation-student-model-train", "distillation-student-model-finetune"}
    assert users("opustrainer", production) == {"train-teacher-model", *students}
    assert users("ctranslate2", production) == {
        f"distillation-{text}-src-translate" for text in ("parallel", "mono")
    }
    assert production["train-teacher-model-de-en-1"].spec.recipe.settings["modifiers"] == MODIFIERS
    assert "modifiers" not in laptop["train-teacher-model-de-en-1"].spec.recipe.settings
    assert users("opustrainer", laptop) == users("ctranslate2", laptop) == set()


@pytest.mark.parametrize(("source", "more"), [("zh", set()), ("ar", {"Typos"})])
def test_modifiers_suit_the_script(source, more):
    names = {each["name"] for each in modifiers("production", Language.parse(source))}
    assert names == {"RemoveEndPunct", "Noise", "Tags", *more}


@pytest.mark.slow
def test_the_mix_and_the_rates_are_the_presets(tmp_path):
    original = aligned("der hund schläft.", "the dog sleeps.", "0-0 1-1 2-2 3-3")
    corpora = {"original": [original], "backtranslated": [aligned("12", "12", "")]}
    rows = fed(tmp_path, corpora, {"original": 18_000, "backtranslated": 12_000})

    assert {len(row) for row in rows} == {2}
    assert sum(target == "12" for _, target in rows) == 12_000
    assert 350 < sum(target == "12" for _, target in rows[:1000]) < 450
    assert 5 <= len(rows) - 30_000 <= 30
    rows = [row for row in rows if "sleeps" in row[1].lower()]
    seen = Counter()
    for source, target in rows:
        noisy = len(target.split()) > 3
        seen["upper"] += "DOG" in target
        seen["title"] += "Dog" in target
        seen["no stop"] += "." not in target
        seen["inline"] += noisy
        seen["typo"] += not noisy and source.lower().rstrip(".") != "der hund schläft"
    # Each of nine kinds of typo has a chance of 0.1, and three words can be followed by noise.
    wanted = {"upper": 0.07, "title": 0.0465, "no stop": 0.2, "inline": 0.015, "typo": 0.027}
    assert {name: n / len(rows) for name, n in seen.items()} == pytest.approx(wanted, rel=0.2)


@pytest.mark.slow
def test_what_is_fed_depends_on_the_seed_and_not_on_the_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(opustrainer, "FIRST_BLOCK_LINES", 300)
    arguments = tmp_path, {"original": list(crossing_rows(50))}, {"original": 900}
    first = fed(*arguments)
    assert first == fed(*arguments, cpus=4, gpus=1) != fed(*arguments, seed=2)


@pytest.mark.slow
@pytest.mark.parametrize("split", [False, True], ids=["joint", "split"])
def test_links_between_pieces_stay_right(tmp_path, split):
    rows = list(crossing_rows(1500))
    cases = [(case(source), target) for source, target, *_ in rows for case in (str, str.upper)]
    built = make_context(tmp_path, {"corpus": corpus_folder(tmp_path, cases)})
    build_vocab(built, size=64, split=split, sample_size=10_000)
    files = [built.out / f"vocab.{language}.spm" for language in ("de", "en")]
    vocabs = [SentencePieceProcessor(model_file=str(file)) for file in files]
    often = [each | {"probability": 0.3} for each in MODIFIERS if each["name"] != "Noise"]
    # Typos that bring in no other letter, so that every letter still shows its word.
    slips = ("char_swap", "missing_char", "skipped_space", "random_space", "repeated_char")
    often[3]["options"] = dict.fromkeys(slips, 0.3)
    lines = fed(tmp_path, {"original": rows}, {"original": 1500}, often, files)

    checked = Counter()
    for source, target, links in lines:
        noise = [word for word in target.split() if word in source.split()]
        if KNOWN.isdisjoint("".join(noise).upper()):  # Or it cannot be told from the words.
            sources, targets = map(meanings, vocabs, (source, target), [noise] * 2)
            linked = [tuple(map(int, link.split("-"))) for link in links.split()]
            spelled = [(sources[i], targets[j]) for i, j in linked if sources[i] and targets[j]]
            complete = set().union(*(b for _, b in spelled)) == set().union(*targets)
            checked[complete and all(a & b for a, b in spelled)] += 1
            checked["noisy"] += bool(noise)
    assert checked["noisy"] > 500
    # Two typos side by side can leave a letter that might be of either word.
    assert checked[False] < checked[True] / 100


@pytest.mark.slow
def test_an_interrupted_teacher_ends_with_the_same_bytes(toys, tmp_path, monkeypatch):
    monkeypatch.setattr(curriculum, "ROUND_LINES", 2400)
    monkeypatch.setattr(opustrainer, "FIRST_BLOCK_LINES", 1000)
    back = pairs(150, seed=2)
    inputs = {
        "original-alignments": alignments_of(tmp_path, pairs(600)),
        "backtranslated": corpus_folder(tmp_path, back),
        "backtranslated-alignments": alignments_of(tmp_path, back),
    }

    def train(context):
        options = {"after": "180u", "early-stopping": 0}
        return toys.train(options, context, TWO_STAGE, modifiers=MODIFIERS)

    whole, first = train(toys.context(inputs)), toys.context(inputs)
    stop_at(first, 90)
    with pytest.raises(Stopped):
        train(first)
    second = train(toys.context(inputs, resume_from=first.monitor.checkpoints[-1][1]))

    assert 50 < second.report["resumed_from_update"] < 180
    assert whole.report["lines"]["backtranslated"] == 300
    assert contents(second.out) == contents(whole.out)
    assert not list((first.work / "opustrainer").iterdir())


@pytest.mark.slow
def test_a_student_is_guided_by_the_links_of_the_augmented_text(toys, tmp_path, capsys):
    context = toys.context({"alignments": alignments_of(tmp_path, pairs(600))})
    often = [each | {"probability": 0.3} for each in MODIFIERS]
    train_student(context, ONE_PHASE, "chrf", TRAINING | {"after": "2e"}, often)

    assert "Using word alignments from TSV field no. 2" in capsys.readouterr().out
    assert context.report["lines"] == {"original": 1200}
    assert context.report["updates"] > 1.2 * 1200 / 16  # The lines of noise come on top.


@pytest.mark.slow
def test_a_failing_opustrainer_fails_the_training_with_its_message(toys):
    context = toys.context({"original-alignments": None})
    with pytest.raises(RuntimeError, match=r"(?s)OpusTrainer failed.*Unknown typo modifier"):
        toys.train({}, context, modifiers=[MODIFIERS[3] | {"options": {"smudge": 1}}])


@pytest.mark.slow
def test_a_killed_opustrainer_is_noticed_before_its_block_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        opustrainer, "_block_sizes", lambda _: [{"original": n} for n in (9, 10**5)]
    )
    with closing(feed_of(tmp_path, {"original": pairs(9)}, {"original": 100})) as feed:
        next(iter(feed))
        os.kill(feed._blocks[1]._process.pid, signal.SIGKILL)
        with pytest.raises(OutOfMemory, match="OpusTrainer was killed"):
            wait_for(feed.check, seconds=5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "languages", "pair", "expected"),
    [
        ("UpperCase", "tr en", ("bu iyi bir iş", "it is"), ["BU İYİ BİR İŞ", "IT IS"]),
        ("TitleCase", "el az", ("ένα καλό", "iyi ılık"), ["Ένα Καλό", "İyi Ilık"]),
        ("UpperCase", "el ka", ("ένα καλό", "კარგი"), ["ΕΝΑ ΚΑΛΟ", "კარგი"]),
    ],
)
def test_capitals_follow_each_sides_language(tmp_path, name, languages, pair, expected):
    chosen, corpora = [{"name": name, "probability": 1.0}], {"original": [aligned(*pair, "0-0")]}
    assert fed(tmp_path, corpora, {"original": 1}, chosen, languages=languages.split()) == [
        expected
    ]
