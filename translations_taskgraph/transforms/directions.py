"""When a step gives the same result in both directions of a language pair.

A task that is declared `either-way` is told its languages in alphabetical order, so that both
directions give it the same key. Its files are named by language, so no reader sees that order.
"""

import re
from functools import cache

from translations_taskgraph.config.languages import Language
from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.sources.names import Dataset


def _pair(config: Config) -> tuple[Language, Language]:
    return Language.parse(config.experiment.src), Language.parse(config.experiment.trg)


def imports_either_way(config: Config, dataset: Dataset) -> bool:
    """An augmentation treats the source apart. Labels may not tell two variants of one language
    apart, as `por` does not for `pt` and `pt_br`, and then the order decides."""
    names = dataset.source.by_language
    is_labelled = bool(names and re.fullmatch(names, dataset.name))
    pair = config.experiment.src, config.experiment.trg
    return is_labelled and not dataset.augmentation and not _are_variants(*pair)


@cache
def _are_variants(src: str, trg: str) -> bool:
    return not set(Language.parse(src).long_codes).isdisjoint(Language.parse(trg).long_codes)


def cleans_either_way(config: Config) -> bool:
    """Chinese in the other script is converted in a source, and dropped in a target."""
    return all(language.script not in ("Hans", "Hant") for language in _pair(config))


def scores_either_way(config: Config) -> bool:
    """Bicleaner AI has one model for a pair with English. Otherwise the source chooses it."""
    has_english = any(language.code == "en" for language in _pair(config))
    return has_english or config.experiment.bicleaner.scorer == "builtin"
