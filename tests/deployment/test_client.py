"""The button and `--on taskcluster`, on a stand-in deployment that `infra gcp --apply` set up."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from playwright.sync_api import expect

from tests.deployment import events
from tests.deployment.proxy import proxy
from tests.deployment.stand_in import StandIn
from tests.deployment.worker import Worker, finish_at_once
from tests.support import COMMAND, REPOSITORY, translations, wait_for, write_config
from tests.web import browsing
from tests.web.serving import serving
from translations_taskgraph import load_config, plan, train
from translations_taskgraph.cli.main import main
from translations_taskgraph.config.stages import FUNCTIONS
from translations_taskgraph.planning import upgrades
from translations_taskgraph.planning.sweeps import related_groups
from translations_taskgraph.protocol.exit_status import RETRY
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runner.services import Services
from translations_taskgraph.runs.control import rerun
from translations_taskgraph.runs.places import open_place, request_for
from translations_taskgraph.runs.remote.button import Button
from translations_taskgraph.runs.remote.connection import connect
from translations_taskgraph.stages.text.corpus import read_lines

pytestmark = pytest.mark.slow

USER = "assume:project:translations:level-3:user"
READER = "assume:project:translations:read"
MERGE_STAGE, MERGE = "corpus-merge-parallel", "corpus-merge-parallel-de-en"
ON = ("--on", "taskcluster")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A stock deployment, after one push to its repository's main branch."""
    folder = tmp_path_factory.mktemp("site")
    checkout = folder / "checkout"
    events.make_repository(checkout)
    settings = checkout / "taskcluster/config.yml"
    settings.write_text(settings.read_text().replace("after: 20 days", "after: 5 days"))
    revision = events.commit(checkout)
    events.git(checkout, "remote", "add", "origin", f"{events.URL}.git")
    with StandIn(Home(folder / "queue"), deadline_days=5) as server:
        admin = server.client("admin", ["*"])
        translations("infra", "gcp", "-o", folder / "infra", "--apply", env=admin, cwd=checkout)
        server.roles["anonymous"] = {"scopes": [READER]}
        [task] = events.render("github-push", events.push(revision))["tasks"]
        decision = task.pop("taskId")
        server.create_task(decision, task, f"{events.ROLE}:branch:main")
        with Worker(server, checkout) as worker:
            services = Services({"rootUrl": server.root_url})
            wait_for(lambda: server.queue.status(decision)["state"] not in ("pending", "running"))
            assert state(server, decision) == "completed", services.read(decision, "logs/live.log")
            yield SimpleNamespace(
                server=server,
                worker=worker,
                decision=decision,
                revision=revision,
                checkout=checkout,
                folder=folder,
            )


@pytest.fixture(autouse=True)
def user(site, monkeypatch):
    monkeypatch.chdir(site.checkout)
    for name, value in site.server.client("user", [USER]).items():
        monkeypatch.setenv(name, value)
    site.worker.script = finish_at_once


@pytest.fixture
def command(capsysbinary):
    """Run `translations ... --on taskcluster` in this process, which saves its start."""

    def run(*arguments, status=0):
        capsysbinary.readouterr()
        ended = main([*map(str, arguments), *ON])
        out, err = (each.decode() for each in capsysbinary.readouterr())
        assert ended == status, out + err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if out[:1] == "{" else None)

    return run


def state(server, task_id):
    return server.queue.status(task_id)["state"]


def config_for(folder, sentences, edits=None):
    """Each size has a merge of its own, and no pretended result has the key of a real one."""
    own = {"target-stage": MERGE_STAGE, "experiment.corpus-max-sentences": sentences}
    own["datasets.train"] = ["url_https://example.com/pretended.[LANG].zst"]
    return write_config(folder, own | (edits or {}))


def by_label(run):
    return {task["label"]: task for task in run["tasks"]}


@contextmanager
def held_merge(worker):
    """The merge resumes from a checkpoint, and then runs until `release` is set."""
    held = SimpleNamespace(started=threading.Event(), release=threading.Event())

    def script(run):
        if run.spec.stage == MERGE_STAGE:
            run.upload("public/resumed.json", b'{"resumed_from": "line 7"}')
            run.say("first line")
            held.group = run.task["taskGroupId"]
            held.started.set()
            held.release.wait()
            run.say("last line")
        return finish_at_once(run)

    worker.script = script
    try:
        yield held
    finally:
        held.release.set()


def test_treeherders_button_runs_real_stages_whose_inputs_come_over_http(site, tmp_path, command):
    if not (shutil.which("node") and (REPOSITORY / "tests/js/node_modules/ajv").is_dir()):
        pytest.skip("needs Node and `npm ci` in tests/js")

    def press(form=None, scopes=(USER,)):
        arguments = [site.decision, "train"]
        if form:
            (tmp_path / "form.yml").write_text(yaml.safe_dump(form))
            arguments.append(tmp_path / "form.yml")
        with proxy(site.server.client("treeherder", list(scopes))) as url:
            script = REPOSITORY / "tests/js/treeherder.mjs"
            result = subprocess.run(["node", script, url, *arguments], capture_output=True)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    # The form as it opens is valid: it gets as far as the hook, which wants a scope.
    refused = press(scopes=[READER])
    assert "hooks:trigger-hook:project-translations/in-tree-action-3-train/" in refused["error"]
    form = yaml.safe_load(refused["opened"])
    assert "must NOT have additional properties" in press(form | {"taget": "x"})["error"]

    site.worker.script = None
    form["datasets"] = {"train": form["datasets"]["train"]}
    form["experiment"]["corpus-max-sentences"] = 300
    form["experiment"]["bicleaner"] = {"default-threshold": 0}
    group = press(form | {"target-stage": MERGE_STAGE})["taskId"]
    hooks = json.loads((site.folder / "infra/hooks.json").read_text())
    assert site.server.hooks[site.server.fired[group]] == hooks[site.server.fired[group]]

    run = command("rerun", group, "--json").json  # With nothing broken, it only follows.
    assert {(task["action"], task["state"]) for task in run["tasks"]} == {("run", "completed")}
    assert MERGE in command("logs", group, MERGE).out
    command("artifacts", group, MERGE, "--to", tmp_path / "out")
    sides = [list(read_lines(tmp_path / f"out/corpus.{side}.zst")) for side in ("de", "en")]
    assert 0 < len(sides[0]) == len(sides[1]) <= 300
    assert not Home.locate().database.exists()


def test_train_downloads_the_export_and_the_next_plan_reuses_all(site, tmp_path, home, command):
    config = config_for(tmp_path, 10, {"target-stage": "export"})
    run = train(config, on="taskcluster")
    export = next(task for task in run.tasks if task.stage == "export")
    output = Path(run.export) / "output"
    assert (run.state, output.read_text()) == ("completed", export.task_id)
    assert output.is_relative_to(home.root)
    assert {task.action for task in plan(config, on="taskcluster").tasks} == {"reuse"}
    assert {task.action for task in plan(config).tasks} == {"run"}

    output.write_text("spoilt here")
    assert command("status", "--json").json == run.as_json()
    assert output.read_text() == export.task_id

    output.unlink()
    for file in site.server.home.attempt(export.task_id, 0).glob("uploads/*"):
        if file.read_text() == export.task_id:
            file.write_text("spoilt there")
    assert command("status", "--json").json["export"] is None
    assert not list(output.parent.iterdir())


def test_a_trial_runs_on_the_deployment_and_no_plan_reuses_it(site, tmp_path, command):
    config = config_for(tmp_path, 47)
    tried = command("train", config, "--trial", "--json").json
    assert {each["state"] for each in tried["trial"]} == {tried["state"]} == {"completed"}
    ids = {task["task_id"] for task in tried["tasks"]}
    assert ids.isdisjoint(task.task_id for task in plan(config, on="taskcluster").tasks)


def test_ctrl_c_leaves_the_run_going_and_the_same_command_follows_it(site, tmp_path, command):
    config, fired = config_for(tmp_path, 11), len(site.server.fired)
    with held_merge(site.worker) as held, ThreadPoolExecutor() as threads:
        arguments = [*COMMAND, "train", config, *ON]
        env = os.environ | {"PYTHONPATH": str(REPOSITORY)}
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=env) as first:
            next(line for line in first.stderr if "resumed from line 7" in line)
            first.send_signal(signal.SIGINT)
            said = first.stderr.read()
        assert first.returncode == 1
        assert "The run goes on" in said
        assert f"translations cancel {held.group} --on taskcluster" in said
        assert shlex.split(said.rpartition("To resume: ")[2])[1:] == ["train", str(config), *ON]

        assert command("logs", MERGE).out == "first line\n"
        following = [*COMMAND, "logs", MERGE, "--follow", *ON]
        with subprocess.Popen(following, stdout=subprocess.PIPE, text=True, env=env) as logs:
            assert logs.stdout.readline() == "first line\n"
            seen = []
            again = threads.submit(train, config, on="taskcluster", on_progress=seen.append)
            wait_for(lambda: seen or again.done())
            held.release.set()
            assert logs.stdout.read() == "last line\n"
        assert (again.result().task_group_id, again.result().state) == (held.group, "completed")
    assert len(site.server.fired) == fired + 1


def test_a_lost_reply_an_outage_and_a_slow_queue_cost_no_run(site, tmp_path, command, caplog):
    server, config, fired = site.server, config_for(tmp_path, 12), len(site.server.fired)
    with held_merge(site.worker) as held, ThreadPoolExecutor() as threads:
        server.loses_hook_replies = True
        assert "may have started" in command("train", config, status=1).err
        server.loses_hook_replies = False
        assert held.started.wait(60)
        seen = []
        run = threads.submit(train, config, on="taskcluster", on_progress=seen.append)
        wait_for(lambda: seen or run.done())
        server.is_down = True
        wait_for(lambda: "The run goes on; retrying" in caplog.text or run.done())
        server.is_down = False

        # As between a task's end and its dependents' release: nothing is pending or running.
        merge = by_label(seen[-1].as_json())[MERGE]["task_id"]
        server.unreleased.add(merge)
        wait_for(lambda: [each.state for each in seen].count("unscheduled") > 2 or run.done())
        server.unreleased.clear()
        held.release.set()
        assert (run.result().task_group_id, run.result().state) == (held.group, "completed")
    assert len(server.fired) == fired + 1


def test_a_failure_is_explained_and_can_be_rerun_or_cancelled(site, tmp_path, command, monkeypatch):
    def script(run):
        if run.spec.stage != MERGE_STAGE:
            return finish_at_once(run)
        run.say(f"attempt {run.run_id + 1} broke")
        return RETRY if run.run_id == 0 else 1

    site.worker.script = script
    failed = command("train", config_for(tmp_path, 13), "--json", status=1)
    group = failed.json["task_group_id"]
    assert by_label(failed.json)[MERGE]["runs"] == 2
    assert "| attempt 2 broke" in failed.err
    assert f"translations logs {group} {MERGE} --on taskcluster" in failed.err
    assert command("logs", MERGE, "--attempt", 1).out == "attempt 1 broke\n"

    with monkeypatch.context() as reader:
        for name, value in site.server.client("reader", []).items():
            reader.setenv(name, value)
        assert f"queue:rerun-task:translations-level-3/{group}/" in command("rerun", status=2).err
        assert "queue:seal-task-group:translations-level-3/" in command("cancel", status=2).err

    with held_merge(site.worker) as held:
        site.server.queue.rerun(by_label(failed.json)[MERGE]["task_id"])
        assert held.started.wait(60)
        assert by_label(command("cancel", "--json").json)[MERGE]["failure"]["kind"] == "canceled"
    assert by_label(command("rerun", group, MERGE, "--json").json)[MERGE]["runs"] == 4
    assert command("logs", MERGE, "--attempt", 3).out == ""  # Its worker never stored the log.


def test_running_out_of_memory_reaches_our_own_retry(site, tmp_path, command):
    def script(run):
        is_first_merge = (run.spec.stage, run.run_id) == (MERGE_STAGE, 0)
        return run.fill_memory(RETRY) if is_first_merge else finish_at_once(run)

    site.worker.script = script
    assert by_label(command("train", config_for(tmp_path, 19), "--json").json)[MERGE]["runs"] == 2


@pytest.mark.parametrize("stage", [MERGE_STAGE, "export"])
def test_a_result_whose_upload_failed_is_computed_again(site, tmp_path, command, stage):
    made = []

    def script(run):
        if run.spec.stage == stage:
            made.append(run.task_id)
            run.failing_uploads = set() if made[1:] else {"public/build/output"}
        return finish_at_once(run)

    site.worker.script = script
    config = config_for(tmp_path, 20, {"target-stage": stage})
    run = command("train", config, "--json").json
    if stage == "export":
        assert (Path(run["export"]) / "output").read_text() == made[1]
    else:
        [again] = [task for task in plan(config, on="taskcluster").tasks if task.action == "run"]
        assert (again.label, "lacks output" in again.reason) == (MERGE, True)


def test_a_resumed_run_shows_its_tasks_waiting_and_a_second_cancel_holds(site, tmp_path, command):
    config, vocab = config_for(tmp_path, 21, {"target-stage": "build-vocab"}), "build-vocab-de-en"
    with ThreadPoolExecutor() as threads:
        with held_merge(site.worker) as held:
            first = threads.submit(train, config, on="taskcluster")
            assert held.started.wait(60)
            command("cancel")
            assert first.result().is_cancelled
        assert f"needs {MERGE}" in command("rerun", held.group, vocab, status=2).err

        with held_merge(site.worker) as held:
            resumed = threads.submit(rerun, "taskcluster", None, None, None)
            assert held.started.wait(60)
            assert by_label(command("status", "--json").json)[vocab]["state"] == "unscheduled"
            site.server.queue.cancel_group(held.group)  # As from another machine.
            assert resumed.result().is_cancelled
    site.worker.script = finish_at_once
    run = by_label(command("rerun", "--json").json)
    assert (run[MERGE]["runs"], run[vocab]["runs"], run[vocab]["state"]) == (3, 1, "completed")


def test_a_run_that_was_cancelled_in_its_action_is_started_anew(site, tmp_path, command):
    request = request_for(load_config(config_for(tmp_path, 22)), "taskcluster", None)
    with open_place("taskcluster") as place:
        place.cancel(group := place.start(request)[0])
    run = command("rerun", "--json").json
    assert run["state"] == "completed" and run["task_group_id"] != group


def test_after_a_missed_deadline_the_same_command_carries_the_work_on(site, tmp_path, command):
    config = config_for(tmp_path, 14)
    with held_merge(site.worker) as held:
        late = threading.Thread(
            target=lambda: held.started.wait(60) and site.server.pass_deadlines(held.group)
        )
        late.start()
        missed = command("train", config, "--json", status=1)
    assert "1 task missed the run's deadline" in missed.err
    assert "past its deadline" in command("rerun", status=2).err
    run = command("train", config, "--json").json
    assert run["task_group_id"] != missed.json["task_group_id"]
    assert [task["label"] for task in run["tasks"] if task["action"] == "run"] == [MERGE]


def test_a_plan_has_the_revisions_deadline_and_warns_of_other_code(site, tmp_path, home, command):
    (home.root / "site.yml").write_text(f"estimates: {{hours: {{{MERGE_STAGE}: 144}}}}")
    config, kind = config_for(tmp_path, 15), site.checkout / "kinds/all/kind.yml"
    said = command("plan", config).err
    assert "deadline of 5 days" in said
    assert "differs" not in said
    events.git(site.checkout, "checkout", "--quiet", "-b", "unpushed")
    try:
        head = events.commit(site.checkout, kind)
        said = command("plan", config, status=2).err
        assert f"translations.v2.{events.PROJECT}.revision.{head}.taskgraph.decision" in said
        said = command("plan", config, "--revision", "main").err
        assert f"differs from revision {site.revision[:12]} in kinds/all/kind.yml" in said
    finally:
        events.git(site.checkout, "checkout", "--quiet", "main")


def test_without_a_checkout_the_site_file_names_the_project(site, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("translations_taskgraph.runs.remote.checkout.TREE", tmp_path)
    config = config_for(tmp_path, 16)
    assert "set taskcluster.project" in command("plan", config, status=2).err
    (Home.locate().root / "site.yml").write_text(f"taskcluster: {{project: {events.PROJECT}}}")
    assert "give --revision" in command("plan", config, status=2).err
    assert "cannot be compared" in command("plan", config, "--revision", site.revision).err


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ({"ROOT_URL": ""}, [], "TASKCLUSTER_ROOT_URL is not set"),
        ({"ROOT_URL": "tc.example"}, [], "TASKCLUSTER_ROOT_URL is not an http(s) URL"),
        ({"ACCESS_TOKEN": ""}, [], "TASKCLUSTER_ACCESS_TOKEN is not set"),
        ({"CLIENT_ID": "", "ACCESS_TOKEN": ""}, [], "are not set; set TASKCLUSTER_CLIENT_ID"),
        ({"ACCESS_TOKEN": "wrong"}, [], "did not accept the credentials"),
        ({}, ["--revision=--all"], 'has no revision "--all"'),
        ({}, ["--max-cost", "0"], "above --max-cost"),
    ],
)
def test_what_is_amiss_is_named_before_anything_starts(
    site, tmp_path, command, monkeypatch, variables, options, message
):
    for name, value in variables.items():
        monkeypatch.setenv(f"TASKCLUSTER_{name}", value)
    fired = len(site.server.fired)
    refusal = command("train", config_for(tmp_path, 17), *options, "--json", status=2)
    assert message in refusal.json["errors"][0]["message"]
    assert len(site.server.fired) == fired


def test_a_missing_scope_or_hook_is_named(site, tmp_path, command, monkeypatch):
    config, server = config_for(tmp_path, 18), site.server
    [hook] = [name for name in server.hooks if "/in-tree-action-3-train/" in name]
    with monkeypatch.context() as change:
        change.delitem(server.hooks, hook)
        said = command("train", config, status=2).err
        assert f"has no hook {hook}" in said
        assert "translations infra gcp --apply" in said
    with monkeypatch.context() as change:
        change.delitem(server.roles, f"{events.ROLE}:branch:main")
        assert f"in-tree:hook-action:{hook}" in command("train", config, status=2).err
    for name, value in server.client("reader", []).items():
        monkeypatch.setenv(name, value)
    said = command("train", config, status=2).err
    assert f"hooks:trigger-hook:{hook}; ask the deployment's administrator" in said


def test_local_files_and_unknown_runs_are_refused(site, tmp_path, command):
    for side in ("de", "en"):
        (tmp_path / f"mine.{side}").write_text("Text\n")
    config = write_config(tmp_path, {"datasets.train": ["demo_train", "file_mine.[LANG]"]})
    [error] = command("train", config, "--json", status=2).json["errors"]
    assert (error["path"], error["file"]) == ("datasets.train[1]", str(config))
    assert "url_ dataset" in error["message"]
    assert "nothing has been started on" in command("status", status=2).err
    assert "there is no run" in command("status", "nonsense", status=2).err
    assert "not the task group of a training run" in command("cancel", site.decision, status=2).err


@pytest.mark.browser
def test_a_browser_launches_cancels_and_resumes_a_sweep(site, tmp_path):
    matrix = {"matrix": {"experiment.corpus-max-sentences": [5321, 5322]}}
    with (
        browsing.chromium() as browser,
        browsing.guarded_page(browser) as page,
        browsing.serve(on="taskcluster") as link,
    ):
        page.goto(link)
        expect(page.get_by_text("on taskcluster")).to_be_visible()
        browsing.follow(page, "Train")
        with held_merge(site.worker):
            browsing.launch(page, config_for(tmp_path, 1, matrix).read_text())
            browsing.follow(page, "demo-corpus-max-sentences-5322")
            page.locator(".attention").get_by_role("link", name=MERGE).click()
            expect(page.get_by_label("Log", exact=True)).to_contain_text("first line")
            browsing.follow(page, "Part of a sweep")
            browsing.cancel(page, "sweep")
            expect(page.locator(".pill.cancelled")).to_have_count(2)
        browsing.press(page, "Resume")
        expect(page.get_by_text("2 of 2 runs done")).to_be_visible()
    listed = json.loads(translations("runs", "--json", *ON).stdout)["runs"]
    assert [run["state"] for run in listed] == ["completed"] * 2


def test_the_dashboard_launches_follows_and_cancels_a_run(site, tmp_path):
    text = config_for(tmp_path, 4321).read_text()
    with serving("taskcluster") as client, held_merge(site.worker) as held:
        price = client.post("plan", text=text)["estimate"]["cost_usd"]
        group = client.post("launch", text=text, usd=price)["run"]
        assert held.started.wait(60) and held.group == group
        [experiment] = client.get("experiments")["experiments"]
        assert (experiment["runs"][-1]["id"], experiment["runs"][-1]["state"]) == (group, "running")
        merge = by_label(client.get("run", run=group))[MERGE]
        assert "first line" in client.get("log", task=merge["id"], attempt=0, start=0)["text"]
        [attempt] = client.get("task", task=merge["id"])["attempts"]
        assert attempt["kind"] == "running"
        client.post("cancel", run=group)
        assert client.get("run", run=group)["state"] == "cancelled"


def test_a_later_release_keeps_a_model_that_a_deployment_trained(tmp_path, command, monkeypatch):
    backward = "backtranslations-train-backwards-model"
    config = config_for(tmp_path, 4321, {"target-stage": backward, "experiment.name": "kept"})
    command("train", config)
    cleaning = FUNCTIONS["cleaning:clean_parallel"]
    monkeypatch.setattr(cleaning, "corrections", {cleaning.version + 1: "It keeps more."})
    monkeypatch.setattr(upgrades, "current_edition", lambda: "later")
    planned = plan(config, on="taskcluster")
    assert planned.upgrade.corrections == ["It keeps more."]
    assert {task.action for task in planned.tasks} == {"reuse"}
    assert plan(config, on="taskcluster", upgrade=True).tasks[-1].action == "run"


def test_the_action_takes_a_matrix_over_a_config_of_the_checkout(site, command):
    given = {
        "extends": "quickstart.yml",
        "target-stage": "build-vocab",
        "experiment": {"name": "swept", "corpus-max-sentences": 4322},
        "matrix": {"experiment.spm-vocab-size": [320, 328]},
        "datasets": {"train": ["url_https://example.com/pretended.[LANG].zst"]},
    }
    sweep_id = Button(connect(), site.decision).press(given)
    sweep = command("rerun", sweep_id, "--json").json
    first, second = (by_label(each) for each in sweep["experiments"])
    assert (first[MERGE]["action"], second[MERGE]["action"]) == ("run", "reuse")
    assert first[MERGE]["task_id"] == second[MERGE]["task_id"]
    assert {each["build-vocab-de-en"]["action"] for each in (first, second)} == {"run"}


def test_cancelling_one_run_of_a_sweep_spares_the_task_that_the_other_needs(
    site, tmp_path, command
):
    edits = {"target-stage": "build-vocab", "matrix": {"experiment.spm-vocab-size": [320, 328]}}
    with held_merge(site.worker) as held, ThreadPoolExecutor() as pool:
        sweep = pool.submit(train, config_for(tmp_path, 4323, edits), on="taskcluster")
        assert held.started.wait(120)
        second = related_groups(connect(), held.group)[2]
        wait_for(lambda: state(site.server, second) == "completed", 120)
        command("cancel", held.group)
        held.release.set()
        assert [run.state_in_words for run in sweep.result().experiments] == [
            "cancelled",
            "completed",
        ]
