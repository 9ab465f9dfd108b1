"""The families that use language tokens, as tiny models that have learned a few sentences."""

import json
import subprocess
from functools import partial
from pathlib import Path

import ctranslate2
import pytest

from tests.stages.harness import as_input, corpus_folder, make_context
from translations_taskgraph.stages import environments
from translations_taskgraph.stages.context import BadInput
from translations_taskgraph.stages.data.screening import try_model
from translations_taskgraph.stages.outside import convert_main
from translations_taskgraph.stages.outside.converted import ConvertedModel
from translations_taskgraph.stages.outside.converting import convert_model
from translations_taskgraph.stages.outside.description import CUT_OFF, Description
from translations_taskgraph.stages.outside.tokens import Tokenizer

pytestmark = pytest.mark.slow

TEXTS = {
    "en": ["The train leaves at 6.", "Good morning, my friend!"],
    "de": ["Der Zug fährt um 6 ab.", "Guten Morgen, mein Freund!"],
    "ru": ["Поезд уходит в 6.", "Доброе утро, мой друг!"],
}
DIRECTIONS = [("en", "de"), ("en", "ru"), ("de", "en")]
# When it normalizes, CTranslate2 stops once any two candidates have ended. A tiny model's
# runners-up can both end before its right answer.
OPTIONS = {"beam-size": 2, "normalize": 0, "max-length": 200, "max-length-factor": 3}
OPTIONS |= {"mini-batch": 1, "mini-batch-words": 0}
each_family = pytest.mark.parametrize("family", ["nllb", "m2m", "mbart", "madlad", "opus"])


@pytest.fixture(autouse=True)
def exact_sums(monkeypatch):
    """Some processors' 8-bit sums are too rough for so small a model. test_runs.py uses them."""
    exact = partial(ctranslate2.Translator, compute_type="float32")
    monkeypatch.setattr(ctranslate2, "Translator", exact)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    (texts := folder / "texts.json").write_text(json.dumps(TEXTS))
    script = Path(__file__).with_name("tiny_models.py")
    command = [environments.program("transformers", "python"), "-I", script, folder]
    variables = environments.variables("transformers") | {"HF_HUB_OFFLINE": "1"}
    subprocess.run([*command, convert_main.__file__, texts], env=variables, check=True)
    for converted in folder.glob("*-converted"):
        Description(type="huggingface", name=converted.name).write(converted)
    return folder


def tried(tmp_path, models, family, pair, sources=None):
    devset = corpus_folder(tmp_path, zip(sources or TEXTS[pair[0]], strict=True), pair[:1])
    inputs = {"converted": models / f"{family}-converted", "devset": devset}
    context = make_context(tmp_path, inputs, pair)
    try_model(context, {"options": OPTIONS}, None, max_dropped=0)
    return as_input(context.out)


def replies(model, sentences):
    return [line for lines in model.translate(sentences) for line in lines]


@each_family
def test_one_conversion_translates_and_scores_each_direction(tmp_path, models, family):
    tokens = []
    for src, trg in DIRECTIONS:
        given = tried(tmp_path, models, family, (src, trg))
        tokens += Tokenizer(given, Description.of(given)).sources(TEXTS[src])
        model = ConvertedModel(make_context(tmp_path), given)
        assert replies(model, TEXTS[src]) == [f"\t{line}" for line in TEXTS[trg]]
        right, wrong = model.score([(TEXTS[src][0], target) for target in TEXTS[trg]])
        assert wrong < right and right > -0.5
    assert tokens == json.loads((models / f"{family}.json").read_bytes())["tokens"]


@each_family
def test_a_language_that_the_model_lacks_is_named(tmp_path, models, family):
    with pytest.raises(BadInput, match="lacks the language kl"):
        tried(tmp_path, models, family, ("en", "kl"))


def test_a_source_beyond_the_model_s_positions_counts_as_cut_off(tmp_path, models):
    model = ConvertedModel(make_context(tmp_path), tried(tmp_path, models, "opus", ("en", "de")))
    long, short = replies(model, [TEXTS["en"][0] * 60, TEXTS["en"][1]])
    assert (long.split("\t")[0], short) == (CUT_OFF, f"\t{TEXTS['de'][1]}")


def test_damaged_weights_are_named_and_the_folder_s_code_is_not_run(tmp_path, models):
    files = {file.name: file for file in (models / "madlad").iterdir()}
    config = json.loads(files["config.json"].read_bytes())
    own = {
        "config.json": json.dumps(config | {"auto_map": {"AutoConfig": "own.Config"}}),
        "own.py": f"open({str(tmp_path / 'ran')!r}, 'w')",
        "model.safetensors": "half a download",
    }
    for name, text in own.items():
        (tmp_path / name).write_text(text)
        files[name] = tmp_path / name
    context = make_context(tmp_path, local_files={f"m/{x}": file for x, file in files.items()})
    with pytest.raises(BadInput, match=r"m cannot be converted: .*Error"):
        convert_model(context, "m")
    assert not (tmp_path / "ran").exists()
