"""Score one system, or compare several. All are found and translated before any is scored."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from translations_taskgraph.config.languages import Language
from translations_taskgraph.config.model import HUB_MODEL_PATTERN
from translations_taskgraph.config.places import LOCAL, place_named
from translations_taskgraph.config.problems import ConfigError, Outage, show
from translations_taskgraph.runner.tools import INSTALL_ADVICE
from translations_taskgraph.runs.judging.behaviour import checks_of
from translations_taskgraph.runs.judging.datasets import TestSet, named_sets, shared_sets
from translations_taskgraph.runs.judging.results import (
    SIGNIFICANCE,
    ChangedSentence,
    Comparison,
    DatasetReport,
    Difference,
    Evaluation,
    Score,
    Verdict,
    deciding_metric,
)
from translations_taskgraph.runs.judging.settings import differing_settings
from translations_taskgraph.runs.judging.systems import (
    RunModel,
    System,
    SystemLike,
    TranslationsFile,
    system_to_score,
)
from translations_taskgraph.runs.judging.workspace import Workspace
from translations_taskgraph.runs.reading.reader import Reader
from translations_taskgraph.stages.context import BadInput, OutOfMemory, Transient
from translations_taskgraph.stages.judging.measurements import Measurements

DEFAULT_COMET = "Unbabel/wmt22-comet-da"
CHANGED_SENTENCES = 5
_FEW_SENTENCES = 100


@dataclass(frozen=True)
class _Output:
    """One system's translations of one test set, and each metric's measurement of them."""

    system: str
    test: TestSet
    translations: Sequence[str]
    measured: Measurements


def evaluate(
    system: SystemLike,
    *,
    test: Iterable[str] = (),
    src: str | None = None,
    trg: str | None = None,
    comet: bool | SystemLike = False,
    on: str = LOCAL.name,
    reader: Reader | None = None,
) -> Evaluation:
    """Score a system on the datasets in `test`, or else on its run's own test sets.

    A system is a run (its export), `RUN:STAGE`, an export's folder, or a file of translations,
    which needs `src` and `trg`. `comet` adds that metric: True, or a model's name or checkpoint.
    `reader` is for callers in this package that have the place open already. Raises ConfigError
    for bad input.
    """
    with _working(on, reader) as workspace:
        systems = [system_to_score(system, workspace)]
        fields, _ = _score(systems, test, src, trg, comet, workspace)
        return Evaluation(**fields)


def compare(
    base: SystemLike,
    *others: SystemLike,
    test: Iterable[str] = (),
    src: str | None = None,
    trg: str | None = None,
    comet: bool | SystemLike = False,
    on: str = LOCAL.name,
    reader: Reader | None = None,
) -> Comparison:
    """Score systems as `evaluate` does, and test each of the `others` against `base`.

    Without `test`, they are compared on the test sets that all their runs have.
    """
    if not others:
        raise ConfigError.of("a comparison needs a second system")
    with _working(on, reader) as workspace:
        systems = [system_to_score(each, workspace) for each in (base, *others)]
        fields, outputs = _score(systems, test, src, trg, comet, workspace)
        pairs = [(first, other) for first, *rest in outputs for other in rest]
        runs = [each.submission if isinstance(each, RunModel) else None for each in systems]
        return Comparison(
            **fields,
            differences=[each for pair in pairs for each in _differences(*pair)],
            settings=differing_settings(runs),
            sentences=[each for pair in pairs for each in _changed_sentences(*pair)],
            deciding_metric=deciding_metric(outputs[0][0].measured),
        )


@contextmanager
def _working(on: str, reader: Reader | None) -> Iterator[Workspace]:
    """Stage code runs here outside a task, so its failures become those of a command."""
    place_named(on)
    try:
        with Workspace(on, reader) as workspace:
            yield workspace
    except BadInput as error:
        raise ConfigError.of(str(error)) from None
    except (Transient, OutOfMemory) as error:
        raise Outage.of(str(error)) from None
    except ModuleNotFoundError as error:
        raise ConfigError.of(f"{error.name} is missing; {INSTALL_ADVICE}") from None


def _score(
    systems: list[System],
    names: Iterable[str],
    src: str | None,
    trg: str | None,
    comet: bool | SystemLike,
    workspace: Workspace,
) -> tuple[dict[str, Any], list[list[_Output]]]:
    """The fields of an `Evaluation`, and for each test set, each system's output."""
    languages, model = _languages(systems, src, trg), _comet_model(comet)
    tests = _test_sets(systems, names, languages, workspace)
    translated = [[system.translate(test) for system in systems] for test in tests]
    outputs = [
        [
            _output(system, test, lines, languages[1])
            for system, lines in zip(systems, versions, strict=True)
        ]
        for test, versions in zip(tests, translated, strict=True)
    ]
    _settle_comet([output for row in outputs for output in row], model, workspace)
    fields = {
        "src": languages[0],
        "trg": languages[1],
        "systems": [system.report for system in systems],
        "datasets": [DatasetReport(test.name, len(test.sources)) for test in tests],
        "scores": [score for row in outputs for output in row for score in _scores(output)],
        "checks": [
            check
            for system, versions in zip(systems, zip(*translated, strict=True), strict=True)
            for check in checks_of(system, tests, versions)
        ],
        "warnings": list(dict.fromkeys(workspace.warnings)),
    }
    return fields, outputs


def _output(system: System, test: TestSet, lines: Sequence[str], language: str) -> _Output:
    if isinstance(system, RunModel) and (stored := system.stored_measurements(test)):
        return _Output(system.name, test, lines, stored)
    from translations_taskgraph.stages.judging.bootstrap import measure  # Slow to import.

    return _Output(system.name, test, lines, measure(lines, test.references, language))


def _comet_model(given: bool | SystemLike) -> str | None:
    if not given or given is True:
        return DEFAULT_COMET if given else None
    model = os.fspath(given)
    if Path(model).is_file():
        return str(Path(model).absolute())
    if model.endswith(".ckpt") or not re.fullmatch(HUB_MODEL_PATTERN, model):
        raise ConfigError.of(
            f"{show(model)} is neither a checkpoint file nor a model's name on the Hugging Face "
            f"Hub, such as {DEFAULT_COMET}"
        )
    return model


def _settle_comet(outputs: list[_Output], model: str | None, workspace: Workspace) -> None:
    """Give every output a COMET score from one model, or none. Stored ones count if they agree."""
    stored = {o.measured["comet"].signature if "comet" in o.measured else "" for o in outputs}
    if len(stored) == 1 and stored.pop().startswith(f"model:{model}@" if model else ""):
        return
    if not model:
        for output in outputs:
            output.measured.pop("comet", None)
        return
    from translations_taskgraph.stages.judging.comet_scores import measure_comet

    rows = [
        list(zip(each.test.sources, each.translations, each.test.references, strict=True))
        for each in outputs
    ]
    measured = measure_comet(workspace.model_context(()), model, rows)
    for output, measurement in zip(outputs, measured, strict=True):
        output.measured["comet"] = measurement


def _languages(systems: list[System], src: str | None, trg: str | None) -> tuple[str, str]:
    """The one pair of all the systems. Spellings and regions may differ, but scripts may not."""
    models = [(each.name, each.languages) for each in systems if each.languages]
    own_src, own_trg = models[0][1] if models else (None, None)
    if not ((source := src or own_src) and (target := trg or own_trg)):
        raise ConfigError.of("a file of translations needs its languages: give --src and --trg")
    try:
        wanted = [Language.parse(source), Language.parse(target)]
        for name, pair in models:
            both = zip(map(Language.parse, pair), wanted, strict=True)
            if any((one.code, one.script) != (other.code, other.script) for one, other in both):
                why = "was asked for" if src or trg else f"{models[0][0]} translates"
                raise ConfigError.of(
                    f"{name} translates {'-'.join(pair)}, not {source}-{target} as {why}"
                )
    except ValueError as error:
        raise ConfigError.of(str(error)) from None
    if wanted[0] == wanted[1]:
        raise ConfigError.of(f"{source} and {target} are the same language")
    return wanted[0].tag, wanted[1].tag


def _test_sets(
    systems: list[System], names: Iterable[str], languages: Sequence[str], workspace: Workspace
) -> list[TestSet]:
    names = [names] if isinstance(names, str) else list(map(str, names or ()))
    runs = [each for each in systems if isinstance(each, RunModel)]
    tests = named_sets(names, runs, languages, workspace) if names else shared_sets(runs, workspace)
    for file in (each for each in systems if isinstance(each, TranslationsFile)):
        if len(tests) > 1:
            raise ConfigError.of(
                f"{file.name} can hold the translations of one test set; choose it with --test, "
                f"from {', '.join(test.name for test in tests)}"
            )
        file.translate(tests[0])  # A wrong length is refused before any model has to translate.
    workspace.warnings += [
        f"{test.name} has only {len(test.sources)} sentences, too few to trust the statistics"
        for test in tests
        if len(test.sources) < _FEW_SENTENCES
    ]
    return tests


def _scores(output: _Output) -> Iterator[Score]:
    for metric, each in output.measured.items():
        score, low, high = (round(figure, 4) for figure in (each.score, each.low, each.high))
        yield Score(output.system, output.test.name, metric, score, low, high, each.signature)


def _differences(base: _Output, other: _Output) -> Iterator[Difference]:
    for metric, each in other.measured.items():
        delta = each.score - base.measured[metric].score
        p_value = each.p_value(base.measured[metric])
        verdict: Verdict = "better" if delta > 0 else "worse"
        yield Difference(
            system=other.system,
            dataset=other.test.name,
            metric=metric,
            delta=round(delta, 4),
            p_value=p_value,
            significant=p_value < SIGNIFICANCE,
            verdict=verdict if p_value < SIGNIFICANCE else "no measurable difference",
        )


def _changed_sentences(base: _Output, other: _Output) -> Iterator[ChangedSentence]:
    test = base.test
    before, after = (each.measured["chrf"].sentences for each in (base, other))
    deltas = [round(new - old, 2) for old, new in zip(before, after, strict=True)]
    ranked = sorted(range(len(deltas)), key=lambda index: -abs(deltas[index]))
    for sign in (1, -1):
        for index in [each for each in ranked if sign * deltas[each] > 0][:CHANGED_SENTENCES]:
            texts = (test.sources, test.references, base.translations, other.translations)
            yield ChangedSentence(
                other.system, test.name, index + 1, deltas[index], *(each[index] for each in texts)
            )
