"""The `init` command: a commented config that passes `check`, or else nothing at all."""

import os
import shlex
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from translations_taskgraph.cli.init.adapting import add_start, find_start
from translations_taskgraph.cli.init.data import DataNamer
from translations_taskgraph.cli.init.discovered import add_discovered
from translations_taskgraph.cli.init.suggestion import suggest_preset
from translations_taskgraph.cli.init.text import Additions, config_text
from translations_taskgraph.cli.main import DONE
from translations_taskgraph.cli.output import note, print_json, print_problems, say
from translations_taskgraph.config.loading import Config, load_config, validate
from translations_taskgraph.config.problems import ConfigError, Problem, show
from translations_taskgraph.config.sources.addresses import LANG
from translations_taskgraph.config.sources.names import MONO_LISTS, PARALLEL_LISTS, parse_dataset
from translations_taskgraph.runs import planning
from translations_taskgraph.stages.context import BadInput

Lists = dict[str, list[str]]
_OPTIONS = {"src": "SRC", "trg": "TRG", "pretrained-models.train-student.urls": "--adapt"}


def init(arguments: Namespace) -> int:
    is_piped = arguments.output == "-"
    experiment = _experiment(arguments)
    pair, adapts = (experiment["src"], experiment["trg"]), arguments.adapt is not None
    default = "-".join(pair) + ("-adapted.yml" if adapts else ".yml")
    path = Path(default if is_piped or not arguments.output else arguments.output)
    folder = Path(os.path.realpath(path.parent))
    start = find_start(arguments.adapt, pair, folder) if adapts else None
    if start:
        experiment["name"] = arguments.name or f"{experiment['name']}-adapted"
        experiment["preset"] = arguments.preset or start.preset or experiment["preset"]
    namer = DataNamer(pair, folder, folder / f"{path.stem}-data")
    lists = _lists(arguments, namer)
    if not is_piped and os.path.lexists(path):
        raise _taken(str(path))
    additions = add_discovered(experiment, lists) if arguments.discover else Additions()
    is_template = not lists["train"]
    must_split = not is_template and not lists["devtest"]
    if is_piped and (namer.links or must_split):
        raise ConfigError.of("this data needs a folder beside the config; name a file with -o")
    try:
        with ExitStack() as undo:
            if not is_piped:
                path.open("x").close()
                undo.callback(path.unlink)
            remarks = [*additions.remarks]
            remarks += _prepare_data(experiment, lists, namer, must_split, undo)
            additions = add_start(start, lists, additions) if start else additions
            text = config_text(experiment, lists, remarks, additions)
            warnings: list[Problem] = []
            suggestion = None
            if not is_template:
                config, found = _checked(text, folder)
                warnings = [*additions.warnings, *found]
                # An adapted student keeps the preset that it was made under.
                suggestion = None if start else suggest_preset(config)
            if not is_piped:
                path.write_text(text, encoding="utf-8")
            undo.pop_all()
    except FileExistsError as error:
        raise _taken(error.filename) from None
    except OSError as error:
        message = f"cannot write {path}: {error.strerror}; choose another name with -o"
        raise ConfigError.of(message) from None

    if arguments.json:
        written = None if is_piped else str(path)
        document = {"written": written, "text": text, "warnings": list(map(vars, warnings))}
        print_json(document | {"suggestion": suggestion and vars(suggestion)})
        return DONE
    print_problems([], warnings, as_json=False)
    if is_piped:
        say(text.rstrip())
    else:
        say("\n".join([*remarks, *_next_steps(path, experiment["preset"], is_template)]))
    if suggestion:
        note(suggestion.words)
    if not is_template and not lists["test"]:
        note("There is no test set, so a run will print no scores; list one under datasets.test.")
    return DONE


def _taken(path: str) -> ConfigError:
    shown = os.path.relpath(path)
    return ConfigError.of(f"{shown} exists, and is left as it is; choose a name with -o")


def _experiment(arguments: Namespace) -> dict[str, str]:
    """With the languages in the spelling that `[LANG]` stands for."""
    preset = arguments.preset or ("production" if arguments.discover else "laptop")
    given = {"src": arguments.src, "trg": arguments.trg, "preset": preset}
    name = {"name": "new" if arguments.name is None else arguments.name}
    try:
        data = {"experiment": name | given, "datasets": {"train": [f"file_{LANG}"]}}
        checked = validate(data, None).experiment
    except ConfigError as error:
        raise ConfigError(_by_option(error.errors)) from None
    pair = {"src": checked.src, "trg": checked.trg}
    return {"name": arguments.name or f"{checked.src}-{checked.trg}"} | given | pair


def _lists(arguments: Namespace, namer: DataNamer) -> Lists:
    lists, errors = {}, []
    for name in (*PARALLEL_LISTS, *MONO_LISTS):
        try:
            lists[name] = namer.names(name, getattr(arguments, name.replace("-", "_")))
        except ValueError as error:
            errors.append(Problem(f"--{name}", None, str(error)))
    if errors:
        raise ConfigError(errors)
    if any(lists.values()) and not (lists["train"] or arguments.discover):
        raise ConfigError.of("there is nothing to learn from; give sentence pairs with --train")
    return lists


def _prepare_data(
    experiment: dict[str, str], lists: Lists, namer: DataNamer, must_split: bool, undo: ExitStack
) -> list[str]:
    """Fill the data folder if one is needed, and say what is in it."""
    if not (namer.links or must_split):
        return []
    namer.data_folder.mkdir()
    undo.callback(shutil.rmtree, namer.data_folder)
    remarks = []
    for link, file in namer.links.items():
        target = os.path.relpath(file, namer.data_folder)
        link.symlink_to(target)
        remarks.append(
            f"{os.path.relpath(file, namer.folder)} is taken as {link.suffix[1:]} text, through "
            f"the link {link.relative_to(namer.folder)}."
        )
    if must_split:
        try:
            validate({"experiment": experiment, "datasets": lists}, namer.folder)
        except ConfigError as error:
            raise ConfigError(_by_option(error.errors)) from None
        remarks += _hold_out(lists, namer)
    return remarks


def _hold_out(lists: Lists, namer: DataNamer) -> list[str]:
    """Replace the first local training set by its parts."""
    datasets = map(parse_dataset, lists["train"])
    dataset = next((each for each in datasets if each.source.names_paths), None)
    if not dataset:
        message = "a set to validate on is needed: your own files, or a name such as flores_dev"
        raise ConfigError([Problem("--devtest", None, message)])
    try:
        from translations_taskgraph.stages.data.holdout import split
    except ModuleNotFoundError as error:
        raise ConfigError.of(
            f"holding pairs out needs {error.name}; install translations-taskgraph[pipeline], "
            "or give a set with --devtest"
        ) from None
    parts = [name for name in ("devtest", "test") if not lists[name]]
    try:
        with redirect_stdout(sys.stderr):  # The reader's remarks must not mix with the config.
            counts = split(dataset, namer.languages, namer.folder, namer.data_folder, parts)
    except BadInput as error:
        raise ConfigError.of(str(error)) from None
    lists["train"].remove(str(dataset))
    for part in counts:
        lists[part].insert(0, namer.located(str(namer.data_folder / f"{part}.{LANG}")))
    sizes = ", ".join(f"{count:,} for {part}" for part, count in counts.items())
    return [
        f"Split the pairs of {show(dataset.name)} into {namer.data_folder.name}/: {sizes}.",
        "Runs read these copies, so later changes to the original do not reach them.",
    ]


def _checked(text: str, folder: Path) -> tuple[Config, list[Problem]]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, prefix=".init-") as draft:
        draft.write(text)
        draft.flush()
        try:
            config = load_config(draft.name)
            return config, _by_option(planning.check_loaded([config]))
        except ConfigError as error:
            raise ConfigError(_by_option(error.errors), _by_option(error.warnings)) from None


def _by_option(problems: Iterable[Problem]) -> list[Problem]:
    """The user wrote options, not lines of a file."""

    def option(path: str) -> str:
        section, _, key = path.partition("[")[0].partition(".")
        known = key and section in ("experiment", "datasets")
        return _OPTIONS.get(key, f"--{key}") if known else path

    return [Problem(option(problem.path), None, problem.message) for problem in problems]


def _next_steps(path: Path, preset: str, is_template: bool) -> list[str]:
    name = shlex.quote(str(path))
    if is_template:
        return [
            f"Wrote the template {path}. Name your files under train and devtest, then:",
            f"  translations check {name}",
        ]
    return [
        f"Wrote {path}, with the {preset} preset. Next:",
        f"  translations plan {name}    # what would run",
        f"  translations train {name}",
    ]
