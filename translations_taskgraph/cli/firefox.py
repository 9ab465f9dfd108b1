"""The `firefox` command: write an export as Firefox fetches it, or open Firefox with it."""

import shutil
import signal
import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from translations_taskgraph.cli.main import DONE
from translations_taskgraph.cli.output import answer, note
from translations_taskgraph.config.marian.student_shape import browser_obstacles
from translations_taskgraph.config.problems import ConfigError
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runner.tools import mismatched_tools
from translations_taskgraph.stages.context import BadInput
from translations_taskgraph.system.files import write_atomically

if TYPE_CHECKING:
    from translations_taskgraph.stages.delivery.remote_settings import FirefoxModel


def firefox(arguments: Namespace) -> int:
    if problem := mismatched_tools({"numpy": None, "zstandard": None}):
        raise ConfigError.of(problem)
    from translations_taskgraph.stages.delivery.remote_settings import for_firefox

    try:
        model = for_firefox(arguments.export)
    except BadInput as error:
        raise ConfigError.of(str(error)) from None
    for why in browser_obstacles(model.metadata["modelConfig"]):
        note(f"warning: for Firefox's own kernels, {why}")
    if "en" not in model.pair:
        problem = f"Firefox translates only from and into English, not {'-'.join(model.pair)}"
        if not arguments.output:
            raise ConfigError.of(problem)
        note(f"warning: {problem}")
    if arguments.output:
        files = _write(model.files(), arguments.output)
        answer({"files": files}, "\n".join(files), arguments.json)
    else:
        _open(model, _program(arguments.program), arguments.json)
    return DONE


def _write(files: dict[str, bytes], folder: Path) -> list[str]:
    targets = {folder / name: content for name, content in files.items()}
    try:
        for path, content in targets.items():
            if path.exists() and path.read_bytes() != content:
                raise ConfigError.of(f"another {path} is already there; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in targets.items():
            write_atomically(path, content)
    except OSError as error:
        raise ConfigError.of(f"cannot write to {folder}: {error}") from None
    return list(map(str, targets))


def _program(given: str | None) -> str:
    names = [given] if given else ["firefox", "firefox-esr"]
    for found in filter(None, map(shutil.which, names)):
        return found
    raise ConfigError.of(
        f"there is no program {' or '.join(names)}; name Firefox with --program, or write the "
        "model's files with -o DIR"
    )


def _open(model: "FirefoxModel", program: str, as_json: bool) -> None:
    from translations_taskgraph.web.firefox.browser import offering
    from translations_taskgraph.web.firefox.settings_server import MOZILLA, SettingsServer

    for ending in (signal.SIGTERM, signal.SIGHUP):  # So that Firefox and its profile go too.
        signal.signal(ending, signal.default_int_handler)
    with SettingsServer(model, Home.locate().site().mirrors) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with offering(program, server.url, model.pair) as (browser, found):
            if found["engine_bytes"] is None:
                note(
                    f"warning: Firefox cannot translate until it gets its engine from {MOZILLA}; "
                    "check the network, or name a mirror in the site file"
                )
            text = f"Firefox has fetched {'-'.join(model.pair)}. Close it, or press Ctrl-C, to end."
            with suppress(KeyboardInterrupt):
                files = sorted(found["fetched"])
                answer({"files": files, "url": server.url, **found}, text, as_json)
                browser.wait()
