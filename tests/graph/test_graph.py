import json
import subprocess
import sys
import tomllib
from datetime import UTC, datetime

import pytest
from slugid import nice
from taskgraph.util.parameterization import resolve_task_references, resolve_timestamps

from tests.graph.building import (
    BACKWARD,
    GIVEN,
    HUB,
    MODEL,
    PRODUCTION,
    TEACHER,
    URLS,
    full_graph,
    nodes,
    parameters,
    stages,
)
from tests.support import REPOSITORY, assert_fits
from translations_taskgraph.config.stages import STAGES, TOOLS
from translations_taskgraph.planning.graph import build_graph
from translations_taskgraph.runs.decision import ROOT


def reads(graph, label, name):
    return [source.label for source in graph[label].spec.inputs[name]]


def every_node():
    archived = {"taskcluster.upload-bucket": "s3://bucket", "release.baseline": MODEL}
    graphs = [
        nodes(archived, PRODUCTION),
        nodes(GIVEN | {"target-stage": "all-pr-pipeline"}, PRODUCTION),
        nodes({"experiment.backward-from": "reverse"}),
        nodes({TEACHER: HUB}),
        nodes({BACKWARD: HUB}),
        nodes({"experiment.pretrained-models.train-student.urls": ["run:earlier"]}),
        nodes({"experiment.dataset-weights": {"demo_train": 2}}),
    ]
    for ending in ({"register": {"group": "g"}}, {"create-model": {"name": "n"}}):
        graphs.append(nodes({"publish": ending | {"after": ["s3://bucket/model.tar.gz"]}}))
    return [node for graph in graphs for node in graph.values()]


def test_the_kinds_make_exactly_the_named_stages():
    assert {node.spec.stage for node in every_node()} == set(STAGES)


def test_the_tool_versions_in_keys_are_the_pins_of_the_pipeline_extra():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    pins = {each for each in project["optional-dependencies"]["pipeline"] if "==" in each}
    assert pins <= {f"{name}=={version}" for name, version in TOOLS.items()}


def test_inputs_follow_dataset_side_member_and_chunk():
    graph = nodes(base=PRODUCTION)
    assert reads(graph, "corpus-merge-mono-en", "corpora") == [
        "corpus-clean-mono-hplt-mono_v2_0-en",
        "corpus-clean-mono-news-crawl-news_2021-en",
    ]
    teachers = ["train-teacher-model-de-en-1", "train-teacher-model-de-en-2"]
    assert reads(graph, "evaluate-teacher-flores-devtest-de-en-2", "models") == teachers[1:]
    assert reads(graph, "evaluate-teacher-ensemble-flores-devtest-de-en", "models") == teachers
    assert reads(graph, "distillation-mono-src-dechunk-translations-de-en", "translations") == [
        f"distillation-mono-src-translate-de-en-{chunk}/12" for chunk in range(1, 13)
    ]


def test_every_task_is_valid_for_taskcluster(shared):
    long_name = {"datasets.train": [f"opus_Espa\u00f1a{'x' * 130}/v1"]}
    for task in full_graph(parameters(long_name, PRODUCTION, run_on="taskcluster")):
        ids = {name: nice() for name in task.dependencies}
        body = resolve_task_references(task.label, task.task, nice(), nice(), ids)
        body = resolve_timestamps(datetime.now(UTC), body)
        assert task.label.isascii()
        assert_fits(shared, "queue/v1/create-task-request.json", body)
        assert_fits(shared, "docker-worker/v1/payload.json", body["payload"])


def test_every_task_takes_the_worker_class_of_its_stage():
    classes = {"default": "gcp-standard", "train-teacher-model": "gcp-spot"}
    graph = nodes({"taskcluster.worker-classes": classes}, PRODUCTION)
    spot = {label for label, node in graph.items() if not node.pool.endswith("-standard")}
    assert spot == {"train-teacher-model-de-en-1", "train-teacher-model-de-en-2"}
    assert {graph[label].pool for label in spot} == {"gpu-large-spot"}
    assert not any(node.spec.gpus for node in nodes().values())


def test_without_monolingual_text_its_stages_fall_away():
    left = stages(nodes({"datasets.mono-src": [], "datasets.mono-trg": []}))
    assert not [stage for stage in left if "mono" in stage or stage.endswith("backtranslations")]
    assert {"backtranslations-train-backwards-model", "export"} <= left


def test_a_given_teacher_prunes_all_that_only_its_training_needed():
    graph = nodes({"experiment.pretrained-models.train-teacher": {"urls": [MODEL], "mode": "use"}})
    assert stages(graph).isdisjoint({"train-teacher-model", "backtranslations-mono-trg-translate"})
    given = ["continuation-model-teacher-de-en-1"]
    assert reads(graph, "evaluate-teacher-demo-test-de-en-1", "models") == given
    assert reads(graph, "distillation-mono-src-translate-de-en-1/2", "models") == given


def test_a_given_distillation_corpus_leaves_no_teacher_and_nothing_before_it():
    graph = nodes({"continuation.vocab": URLS, "continuation.corpora.distillation": URLS})
    assert not [label for label in graph if "teacher" in label or "demo-train" in label]
    assert reads(graph, "corpus-align-distillation-de-en", "priors") == []
    assert "export-de-en" in graph


def test_a_threshold_of_zero_skips_scoring():
    graph = nodes({"experiment.bicleaner.default-threshold": 0})
    assert not [stage for stage in stages(graph) if "bicleaner" in stage]


def test_names_that_differ_only_in_punctuation_get_their_own_labels():
    graph = nodes({"datasets.train": ["opus_a.b/v1", "opus_a_b/v1"]})
    assert len(reads(graph, "corpus-merge-parallel-de-en", "corpora")) == 2


@pytest.mark.slow
def test_taskgraph_builds_the_graph_with_its_own_command():
    command = [sys.executable, "-c", "from taskgraph.main import main; main()", "full", "--json"]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["export-de-en"]["attributes"]["stage"] == "export"


@pytest.mark.parametrize(
    ("edits", "run_on"),
    [({}, "local"), (GIVEN, "taskcluster"), ({BACKWARD: HUB}, "slurm"), ({"trial": True}, "local")],
)
def test_an_outline_is_the_graph_of_the_whole_definitions(edits, run_on):
    given = parameters(edits, PRODUCTION, run_on=run_on)
    assert build_graph(given, str(ROOT), outline=True) == build_graph(given, str(ROOT))
