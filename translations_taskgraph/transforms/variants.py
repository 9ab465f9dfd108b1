"""The fan-outs that a kind can name in `for-each`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from translations_taskgraph.config.languages import Language
from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.model import Thresholds
from translations_taskgraph.config.outside_models import HUB_PREFIX, TYPES, outside_models
from translations_taskgraph.config.sources.local_files import is_remote
from translations_taskgraph.config.sources.names import (
    MONO_LISTS,
    PARALLEL_LISTS,
    Dataset,
    parse_dataset,
    threshold_key,
)
from translations_taskgraph.config.sources.starting_student import starting_run
from translations_taskgraph.transforms import outside
from translations_taskgraph.transforms.directions import imports_either_way

SIDES = ("src", "trg")
_TRUSTED = "experiment.trusted-datasets"
# In cache keys `*` stands for the side, since one direction's source text is the other's target.
MONO_KEY_NAMES = {
    "total": "experiment.mono-max-sentences-{}.total",
    "per-dataset": "experiment.mono-max-sentences-{}.per-dataset",
    "thresholds": "experiment.monocleaner.mono-{}.dataset-thresholds",
    "min-doc-score": "experiment.hplt-min-doc-score.mono-{}",
}


class Variant(msgspec.Struct, frozen=True):
    """One of the tasks that a declaration fans out to."""

    slug: str = ""
    suffix: str = ""
    """The parts of the label before and after the languages."""
    language: str | None = None
    """The one language of monolingual work."""
    axes: dict[str, Any] = msgspec.field(default_factory=dict)
    """Attributes. An input comes from the producers that agree on every axis that both have."""
    values: dict[str, Any] = msgspec.field(default_factory=dict)
    """What `each.<field>` gives."""
    key_names: dict[str, str] = msgspec.field(default_factory=dict)
    """The frozen name of a field in cache keys. `values.SHOWN` has the words that users see."""
    locations: list[str] = msgspec.field(default_factory=list)
    """Files and folders that the task's settings name."""

    def __mul__(self, other: "Variant") -> "Variant":
        return Variant(
            self.slug + other.slug,
            self.suffix + other.suffix,
            self.language or other.language,
            self.axes | other.axes,
            self.values | other.values,
            self.key_names | other.key_names,
            self.locations + other.locations,
        )


def listed(config: Config, name: str) -> tuple[str, ...]:
    names: tuple[str, ...] = getattr(config.datasets, name.replace("-", "_"))
    return names


def thresholds(config: Config, rules: Thresholds, names: tuple[str, ...]) -> dict[str, float]:
    special = {threshold_key(name): value for name, value in rules.dataset_thresholds.items()}
    given = {name: special.get(threshold_key(name), rules.default_threshold) for name in names}
    return given | {name: 0.0 for name in names if _trusted(config, name)}


def _trusted(config: Config, name: str) -> bool | None:
    """True or None, since None enters no cache key."""
    return name in config.experiment.trusted_datasets or None


def _slugs(config: Config) -> dict[str, str]:
    """Names that differ only in punctuation are told apart by a hash."""
    names = {name for each in (*PARALLEL_LISTS, *MONO_LISTS) for name in listed(config, each)}
    datasets = {name: parse_dataset(name) for name in names}
    # A monolingual `x-de` in English would share the label of a German-English `x`.
    tail = f"-{config.experiment.src}"
    uses = Counter(dataset.slug.removesuffix(tail) for dataset in datasets.values())
    return {
        name: each.slug if uses[each.slug.removesuffix(tail)] == 1 else each.hashed(each.slug)
        for name, each in datasets.items()
    }


def _filters(config: Config, dataset: Dataset) -> Any:
    """None for our own rules, "defaults", or the dataset's own pipeline."""
    experiment = config.experiment
    if not experiment.use_opuscleaner or _trusted(config, str(dataset)):
        return None
    text = experiment.opuscleaner_filters.get(dataset.threshold_key)
    if not text or experiment.opuscleaner_mode != "custom":
        return "defaults"
    from translations_taskgraph.config.checks.filter_files import parse_pipeline

    return parse_pipeline(text, (experiment.src, experiment.trg))


def _parallel_sets(config: Config, *list_names: str) -> Iterator[Variant]:
    experiment, slugs = config.experiment, _slugs(config)
    lists = {name: set(listed(config, name)) for name in PARALLEL_LISTS}
    ranks_all = experiment.best_pair_per_target
    cut_offs = thresholds(config, experiment.bicleaner, config.datasets.train)
    for name in sorted(set().union(*(lists[each] for each in list_names))):
        dataset = parse_dataset(name)
        yield Variant(
            slug=slugs[name],
            axes={"dataset": name},
            values={
                "source": dataset.as_data,
                "either-way": imports_either_way(config, dataset),
                "list": [each for each in lists if name in lists[each]],
                "scored": cut_offs.get(name) or (ranks_all and not _trusted(config, name)),
                "trusted": _trusted(config, name),
                "opuscleaner": _filters(config, dataset),
            },
            key_names={"trusted": _TRUSTED, "opuscleaner": "OpusCleaner's filters"},
            locations=dataset.local_paths((experiment.src, experiment.trg)),
        )


def _mono_sides(config: Config) -> Iterator[Variant]:
    experiment = config.experiment
    for side, role in zip(SIDES, ("source-text", "target-text"), strict=True):
        caps = getattr(experiment, f"mono_max_sentences_{side}")
        rules = getattr(experiment.monocleaner, f"mono_{side}")
        is_chinese = Language.parse(getattr(experiment, side)).script in ("Hans", "Hant")
        yield Variant(
            language=getattr(experiment, side),
            axes={"side": side},
            values={
                "list": f"mono-{side}",
                "role": role,
                "convert": (side == "src" and is_chinese) or None,
                "total": caps.total,
                "per-dataset": caps.per_dataset,
                "thresholds": thresholds(config, rules, listed(config, f"mono-{side}")),
            },
            key_names={
                **{field: name.format("*") for field, name in MONO_KEY_NAMES.items()},
                "scorer": "experiment.monocleaner.scorer",
                "trusted": _TRUSTED,
                "convert": "conversion of the Chinese script",
            },
        )


def _mono_sets(config: Config) -> Iterator[Variant]:
    experiment, slugs = config.experiment, _slugs(config)
    for side in _mono_sides(config):
        min_score = getattr(experiment.hplt_min_doc_score, f"mono_{side.axes['side']}")
        for name, threshold in side.values["thresholds"].items():
            dataset = parse_dataset(name)
            yield side * Variant(
                slug=slugs[name],
                axes={"dataset": name},
                values={
                    "source": dataset.as_data,
                    "min-doc-score": min_score if dataset.source.rates_documents else None,
                    "scorer": experiment.monocleaner.scorer if threshold else None,
                    "trusted": _trusted(config, name),
                },
                locations=dataset.local_paths((str(side.language),)),
            )


def _teachers(config: Config) -> Iterator[Variant]:
    count = 0 if outside.TEACHER in outside_models(config) else config.experiment.teacher_ensemble
    for member in range(1, count + 1):
        yield Variant(suffix=str(member), axes={"member": member}, values={"member": member})


def _chunks(config: Config) -> Iterator[Variant]:
    count = config.taskcluster.split_chunks
    for chunk in range(1, count + 1):
        yield Variant(suffix=f"{chunk}/{count}", axes={"chunk": chunk}, values={"chunk": chunk})


def _given_corpora(config: Config) -> Iterator[Variant]:
    for name, corpus in msgspec.structs.asdict(config.continuation.corpora).items():
        if corpus:
            yield Variant(
                slug=name,
                values={"role": name, "text": {"src": corpus.src, "trg": corpus.trg}},
                key_names={"text": f"continuation.corpora.{name}"},
                locations=[corpus.src, corpus.trg],
            )


def _given_alignments(config: Config) -> Iterator[Variant]:
    for name, corpus in msgspec.structs.asdict(config.continuation.corpora).items():
        if corpus and corpus.alignments:
            files = {"tok-src": corpus.tok_src, "tok-trg": corpus.tok_trg}
            files["alignments"] = corpus.alignments
            yield Variant(
                slug=name,
                values={"role": f"{name}-alignments", "corpus": name, "alignments": files},
                key_names={"alignments": f"continuation.corpora.{name}"},
                locations=list(filter(None, files.values())),
            )


def _given_vocab(config: Config) -> Iterator[Variant]:
    if vocab := config.continuation.vocab:
        yield Variant(locations=[vocab.src, vocab.trg])


def _given_models(config: Config) -> Iterator[Variant]:
    models = config.experiment.pretrained_models
    for name, role, given, members in (
        ("teacher", "teacher", models.train_teacher, _teachers(config)),
        ("backwards", "backward", models.train_backwards, iter([Variant()])),
    ):
        if not given or given.type in TYPES:
            continue
        for url, member in zip(given.urls, members, strict=True):
            model = {"url": url.rstrip("/"), "mode": given.mode, "type": given.type}
            extras = {"metric": config.experiment.best_model, "backward": role == "backward"}
            yield member * Variant(
                slug=name,
                values={
                    "role": role if given.mode == "use" else f"{role}-start",
                    "model": model | extras,
                },
                key_names={"model": f"experiment.pretrained-models.train-{name}"},
                locations=[url.rstrip("/")],
            )


def _outside_models(config: Config, *keys: str) -> Iterator[Variant]:
    """Labels tell the two models apart only in a stage that both have."""
    for key in filter(outside_models(config).__contains__, keys):
        values, path = outside.model_values(config, key), f"experiment.pretrained-models.{key}"
        source = values["source"]
        yield Variant(
            slug=key.removeprefix("train-") if keys[1:] else "",
            axes={"outside": key},
            values=values,
            key_names={"model": path, "source": f"{path}.urls"},
            locations=[source] if source and not source.startswith(HUB_PREFIX) else [],
        )


def _outside_texts(config: Config) -> Iterator[Variant]:
    for slug, roles in outside.TEXTS.items():
        yield Variant(slug=slug, values=dict(roles))


def _given_student(config: Config) -> Iterator[Variant]:
    if (given := config.experiment.pretrained_models.train_student) and not starting_run(config):
        url, metric = given.urls[0].rstrip("/"), config.experiment.best_model
        model = {"url": url, "mode": given.mode, "type": "default", "metric": metric}
        yield Variant(
            slug="student",
            values={"model": model | {"backward": False, "student": True}},
            key_names={"model": "experiment.pretrained-models.train-student"},
            locations=[url],
        )


def _student_text(config: Config) -> Iterator[Variant]:
    """A student that is adapted has no teacher, and learns from the original text."""
    if config.experiment.pretrained_models.train_student:
        yield Variant(values={"corpus": "weighted|parallel", "alignments": "parallel-alignments"})
    else:
        yield Variant(values={"corpus": "distillation", "alignments": "distillation-alignments"})


def _chained_models(config: Config) -> Iterator[Variant]:
    for side in ("before", "after"):
        locations = getattr(config.publish, side, ())
        for number, written in enumerate(locations, 1):
            location = written.rstrip("/")
            position = number if side == "after" else number - len(locations) - 1
            yield Variant(
                slug=f"{side}-{number}",
                values={"model": location, "position": position},
                key_names={"model": f"publish.{side}"},
                locations=[] if is_remote(location) else [location],
            )


def _baseline(config: Config) -> Iterator[Variant]:
    if config.release and config.release.baseline:
        location = config.release.baseline.rstrip("/")
        yield Variant(
            values={"baseline": location},
            key_names={"baseline": "release.baseline"},
            locations=[location],
        )


FAN_OUTS: dict[str, Callable[[Config], Iterator[Variant]]] = {
    "parallel-set": lambda config: _parallel_sets(config, *PARALLEL_LISTS),
    "training-set": lambda config: _parallel_sets(config, "train"),
    "test-set": lambda config: _parallel_sets(config, "test"),
    "mono-set": _mono_sets,
    "mono-side": _mono_sides,
    "teacher": _teachers,
    "chunk": _chunks,
    "given-vocab": _given_vocab,
    "given-corpus": _given_corpora,
    "given-alignments": _given_alignments,
    "given-model": _given_models,
    "outside-model": lambda config: _outside_models(config, outside.TEACHER, outside.BACKWARD),
    "outside-teacher": lambda config: _outside_models(config, outside.TEACHER),
    "outside-backward": lambda config: _outside_models(config, outside.BACKWARD),
    "outside-text": _outside_texts,
    "student-corpus": lambda config: iter([Variant(values=outside.distilled_roles(config))]),
    "given-student": _given_student,
    "student-text": _student_text,
    "chained-model": _chained_models,
    "baseline": _baseline,
}

_CORPORA = ("parallel", "backtranslations", "distillation")
# The roles that a fan-out's field can stand for. The kinds are ordered by them.
ROLES: dict[tuple[str, str], Sequence[str]] = {
    ("parallel-set", "each.list"): PARALLEL_LISTS,
    ("mono-set", "each.list"): MONO_LISTS,
    ("mono-side", "each.list"): MONO_LISTS,
    ("mono-side", "each.role"): ("source-text", "target-text"),
    ("given-corpus", "each.role"): _CORPORA,
    ("given-alignments", "each.corpus"): _CORPORA,
    ("given-alignments", "each.role"): [f"{name}-alignments" for name in _CORPORA],
    **outside.ROLES,
    ("student-text", "each.corpus"): ("distillation", "weighted", "parallel"),
    ("student-text", "each.alignments"): ("distillation-alignments", "parallel-alignments"),
    ("given-model", "each.role"): ("teacher", "teacher-start", "backward", "backward-start"),
}
