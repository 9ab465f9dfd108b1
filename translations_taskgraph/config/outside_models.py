"""What is known of models that Marian does not run: their addresses, languages and licences."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

import yaml
from msgspec.structs import asdict, replace

from translations_taskgraph.config.languages import Language
from translations_taskgraph.config.model import AnyConfig, PretrainedModel, Settings
from translations_taskgraph.config.sources.addresses import HUB

TYPES = ("huggingface", "openai")
TEXT = "{text}"
HUB_PREFIX = "hf:"
CONFIG, CARD = "config.json", "README.md"
FORCING = ("m2m_100", "mbart")
"""These families mark a source with its language, and start a translation with the target's."""

# The encoder-decoders for text that CTranslate2 converts, by their `model_type`.
_CONVERTED = "bart m2m_100 marian mbart mt5 pegasus t5 t5gemma t5gemma2 umt5".split()
_SMALL_FILES = (CONFIG, "tokenizer_config.json")
_HUB_MODEL = re.compile(r"hf:(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?", re.ASCII)
_NOT_COMMERCIAL = re.compile(r"(?i)\bnc\b|non-?commercial|research|\bamlr\b")
# How each family writes a language: the text around its code, and what the code looks like.
_TOKEN_FORMS = (
    ("", "[a-z]{3}_[A-Z][a-z]{3}", ""),  # NLLB
    ("__", "[a-z]{2,3}", "__"),  # M2M-100
    ("", "[a-z]{2}_[A-Z]{2}", ""),  # mBART
    ("<2", r"[a-z]{2,3}(?:_\w+)?", ">"),  # MADLAD
    (">>", r"[a-z]{2,3}(?:_\w+)?", "<<"),  # OPUS-MT
)
LANGUAGE_TOKEN = re.compile("|".join(map("".join, _TOKEN_FORMS)))
TARGET_TAG = re.compile("|".join(map("".join, _TOKEN_FORMS[3:])))
"""The language tokens that start a source, to name the language that it is wanted in."""


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str

    @classmethod
    def parse(cls, location: str) -> "HubModel | None":
        match = _HUB_MODEL.fullmatch(location)
        return cls(match[1], match[2] or "main") if match else None

    @property
    def is_pinned(self) -> bool:
        return bool(re.fullmatch("[0-9a-f]{40}", self.revision))

    @property
    def api_url(self) -> str:
        return f"{HUB}/api/models/{self.repository}/revision/{quote(self.revision, safe='')}"

    def file_url(self, name: str) -> str:
        return f"{HUB}/{self.repository}/resolve/{quote(self.revision, safe='')}/{quote(name)}"


def outside_models(config: Settings) -> dict[str, PretrainedModel]:
    """Those of `train-teacher` and `train-backwards` that Marian does not run, by their key."""
    given = config.experiment.pretrained_models
    models = {"train-teacher": given.train_teacher, "train-backwards": given.train_backwards}
    return {key: model for key, model in models.items() if model and model.type in TYPES}


def languages_of(config: Settings, key: str) -> list[Language]:
    """What the model under this key reads, and what it writes."""
    pair = [Language.parse(tag) for tag in (config.experiment.src, config.experiment.trg)]
    return pair[::-1] if key == "train-backwards" else pair


def server_access(model: PretrainedModel) -> dict[str, Any] | None:
    """What a task needs to reach a server. None of it shapes a translation."""
    if model.type != "openai":
        return None
    return {
        "url": _api_root(model.urls[0]),
        "token-variable": model.token_variable or "OPENAI_API_KEY",
        "concurrency": model.concurrency or 8,
        "price": model.price and asdict(model.price),
    }


def with_revisions(config: AnyConfig, revisions: Mapping[str, str]) -> AnyConfig:
    """The config with each model on the Hub at the commit that planning found for it."""
    changed = {
        key.replace("-", "_"): replace(model, urls=(revisions[model.urls[0]],))
        for key, model in outside_models(config).items()
        if model.urls[0] in revisions
    }
    if not changed:
        return config
    models = replace(config.experiment.pretrained_models, **changed)
    return replace(config, experiment=replace(config.experiment, pretrained_models=models))


def _api_root(url: str) -> str:
    """The part of a server's address that its routes follow, such as `https://host/v1`."""
    root = url.rstrip("/").removesuffix("/chat/completions")
    return root if urlsplit(url).path.strip("/") else f"{root}/v1"


def why_not_convertible(config: Mapping[str, Any]) -> str | None:
    """`config` is the content of a model's config.json."""
    if (kind := config.get("model_type")) in _CONVERTED:
        return None
    return (
        f"cannot be converted: its model_type is {kind}, and CTranslate2's encoder-decoders are "
        f"{', '.join(_CONVERTED)}. Serve a model of another kind with vLLM or llama.cpp, and use "
        "`type: openai`"
    )


def why_not_for_pair(tokenizer: Mapping[str, Any], pair: Sequence[Language]) -> str | None:
    """What a model's tokenizer_config.json says against translating this pair, if anything."""
    # OPUS-MT names a language or a group of them, and only a language can be compared.
    named = [str(tokenizer.get(f"{side}_lang") or "") for side in ("source", "target")]
    for name, wanted in zip(named, pair, strict=True):
        own = Language.known(name) if len(name) <= 3 else None
        if own and set(own.long_codes).isdisjoint(wanted.long_codes):
            return f"translates {' to '.join(named)}, but is needed for {pair[0]} to {pair[1]}"
    return None


def why_not_usable(
    read: Callable[[str], bytes | None], prompt: str, pair: Sequence[Language]
) -> str | None:
    """What a model's small files say against it. `read` gives a file's content, if it is there."""
    try:
        config, tokenizer = (dict(json.loads(read(name) or "{}")) for name in _SMALL_FILES)
    except (ValueError, TypeError):
        return f"has a damaged {' or '.join(_SMALL_FILES)}"
    if not config:
        return f"is not a model of transformers, since it has no {CONFIG}"
    if problem := why_not_convertible(config) or why_not_for_pair(tokenizer, pair):
        return problem
    # T5 lists the prompts that it was trained with.
    for task, settings in (config.get("task_specific_params") or {}).items():
        named = re.fullmatch("translation_([a-z]+)_to_([a-z]+)", task)
        if named and settings.get("prefix") and prompt.startswith(settings["prefix"].strip()):
            sides = {"source_lang": named[1], "target_lang": named[2]}
            if problem := why_not_for_pair(sides, pair):
                return f"with this prompt {problem}"
    tokens = set(filter(LANGUAGE_TOKEN.fullmatch, json.dumps(tokenizer).split('"')))
    # Two may be no more than the tokenizer's default languages.
    if config["model_type"] in FORCING and len(tokens) > 2:
        return next(
            (lacks(each, tokens) for each in pair if not language_token(each, tokens)), None
        )
    return None


def lacks(language: Language, tokens: Collection[str]) -> str:
    near = sorted(tokens, key=lambda each: (language.code[:2] not in each.lower(), each))
    return (
        f"lacks the language {language.bcp47}: its {len(tokens)} language tokens include "
        f"{', '.join(near[:8])}"
    )


def language_token(language: Language, tokens: Collection[str]) -> str | None:
    """The token among a model's language tokens that names this language in its script."""
    codes = [*language.short_codes, *language.long_codes]
    script = "Hang" if language.script == "Kore" else language.script
    names = [f"{code}_{language.region}" for code in codes if language.region]
    names += [f"{code}_{script}" for code in codes]
    # A bare code stands for the usual script, and must not be taken for another.
    names += codes if language.has_usual_script else []
    for name in names:
        for start, _, end in _TOKEN_FORMS:
            if f"{start}{name}{end}" in tokens:
                return f"{start}{name}{end}"
    # mBART adds a region of its own choice to each code.
    regional = (each for each in sorted(tokens) if re.fullmatch(_TOKEN_FORMS[2][1], each))
    return next((each for each in regional if each[:2] in names), None)


def licence_in(card: str) -> str | None:
    """The licence that the header of a model card names."""
    header = re.match(r"\ufeff?\s*---[ \t\r]*\n(.*?)\n---", card, re.DOTALL)
    try:
        fields = dict(yaml.safe_load(header[1]) if header else {})
    except (yaml.YAMLError, TypeError, ValueError):
        return None
    named = fields.get("license_name") or fields.get("license")
    return " and ".join(map(str, named if isinstance(named, list) else [named])) if named else None


def licence_warning(licence: str | None) -> str | None:
    if licence and _NOT_COMMERCIAL.search(licence):
        return (
            f"has the licence {licence}, which forbids commercial use; "
            "that may extend to a model that learns from its translations"
        )
    return None
