"""The model steps, against moto: on real exports, and as tasks of a real run."""

import gzip
import json
import shutil
import time
from contextlib import ExitStack

import pytest
import requests
import yaml

from tests.aws.sagemaker_double import IN_ECR, SITE
from tests.aws.toy_exports import container, onward_pairs, run
from tests.stages.harness import make_context
from tests.stages.toy_student import toy_pairs
from tests.support import REPOSITORY, as_json, translations, write_config
from translations_taskgraph.stages.context import BadInput, OutOfAttempts, Transient
from translations_taskgraph.stages.delivery import model_archive, model_sources, publishing
from translations_taskgraph.stages.delivery.model_archive import servable
from translations_taskgraph.system.files import sha256_of

pytestmark = [pytest.mark.aws, pytest.mark.slow]

SHORT = yaml.safe_load((REPOSITORY / "configs/ci.yml").read_text())
GERMAN, ENGLISH = zip(*toy_pairs(40, seed=3), strict=True)
FRENCH = [french for _, french in onward_pairs(40, seed=3)]
PENDING = "PendingManualApproval"
THROTTLED = ("ThrottlingException", "Rate exceeded")


def repacked(tmp_path, export):
    return run(publishing.repack, tmp_path, {"export": export}, SITE, [])


def chained(tmp_path, model, position=1):
    location = str(model)
    files = {} if location.startswith("s3://") else {str(f): f for f in [model, *model.glob("*")]}
    arguments = (location, position, SITE, [])
    return run(publishing.repack_chained, tmp_path, {}, *arguments, local_files=files)


def register(tmp_path, models, status=PENDING, retry=()):
    context = make_context(tmp_path, {"models": models, "reports": []})
    config = {"experiment": {"name": "toy (1)"}}
    publishing.register(context, "toys", status, None, config, SITE, retry)
    return context.report


def translated(s3, containers, tmp_path, body, content_type):
    """As SageMaker does, each container's answer is the next one's request."""
    with ExitStack() as stack:
        for number, definition in enumerate(containers):
            folder = tmp_path / f"{content_type[-4:]}-{len(containers)}-{number}"
            url = stack.enter_context(container(s3, definition, folder))
            assert requests.get(f"{url}/ping").status_code == 200
            reply = requests.post(
                f"{url}/invocations", body, headers={"Content-Type": content_type}
            )
            body, content_type = reply.content, reply.headers["Content-Type"]
    return body.decode()


def share_right(translations, references):
    return sum(a == b for a, b in zip(translations, references, strict=True)) / len(references)


def test_a_trial_tries_its_access_and_publishes_nothing(aws, de_en, tmp_path):
    def tried(stage, inputs, *arguments):
        return run(stage, tmp_path, inputs, *arguments, trial_lines=10)

    own = tried(publishing.repack, {"export": de_en}, SITE, [])
    tried(publishing.register, {"models": [own]}, "toys", PENDING, None, {}, SITE, [])
    tried(publishing.create_model, {"models": [own]}, "toy", SITE, [])
    bucket = SITE["bucket"].removeprefix("s3://").partition("/")[0]
    assert aws("s3").list_objects_v2(Bucket=bucket)["KeyCount"] == 0
    assert not aws("sagemaker").list_models()["Models"]
    assert not aws("sagemaker").list_model_package_groups()["ModelPackageGroupSummaryList"]
    with pytest.raises(BadInput, match="absent"):
        tried(publishing.repack, {"export": de_en}, SITE | {"bucket": "s3://absent"}, [])


def test_a_registered_archive_translates_alone_and_in_a_chain(aws, de_en, en_fr, tmp_path):
    own, s3, text = repacked(tmp_path, de_en), aws("s3"), "\n".join(GERMAN)
    alone, both = (
        aws("sagemaker").describe_model_package(
            ModelPackageName=register(tmp_path, models)["published"]["arn"]
        )
        for models in ([own], [chained(tmp_path, en_fr), own])
    )
    assert [each["ModelPackageVersion"] for each in (alone, both)] == [1, 2]
    assert both["CustomerMetadataProperties"]["languages"] == "de-en-fr"
    one, two = (each["InferenceSpecification"]["Containers"] for each in (alone, both))
    assert (
        share_right(translated(s3, one, tmp_path, text, "text/plain").splitlines(), ENGLISH) > 0.9
    )
    assert share_right(translated(s3, two, tmp_path, text, "text/plain").splitlines(), FRENCH) > 0.8
    answer = translated(s3, two, tmp_path, json.dumps({"text": GERMAN}), "application/json")
    assert share_right(json.loads(answer)["translations"], FRENCH) > 0.8
    stored = s3.head_object(Bucket="bucket", Key=one[0]["ModelDataUrl"].split("/", 3)[3])
    assert stored["SSEKMSKeyId"] == SITE["kms-key"]


def test_twice_adds_no_version_and_undoes_no_verdict(sagemaker, aws, de_en, tmp_path):
    own = repacked(tmp_path, de_en)
    first = register(tmp_path, [own])["published"]
    archive = {"Bucket": "bucket", "Key": first["archives"][0].split("/", 3)[3]}
    aws("s3").delete_object(**archive)
    assert register(tmp_path, [own], "Approved") == {"published": first}
    assert aws("s3").head_object(**archive)["ContentLength"] > 0
    assert "is Approved, and stays so" in register(tmp_path, [own])["warnings"][0]
    (request,) = sagemaker.requests["CreateModelPackage"]
    assert request["SecurityConfig"] == {"KmsKeyId": SITE["kms-key"]}


def test_only_a_server_that_behaves_otherwise_makes_another_version(
    aws, de_en, tmp_path, monkeypatch
):
    def published():
        return register(tmp_path, [repacked(tmp_path, de_en)])["published"]

    def edit(name, old, new):
        text = (package / "stages" / name).read_text()
        assert old in text
        (package / "stages" / name).write_text(text.replace(old, new))

    with monkeypatch.context() as patch:  # Version 0.1.0 named every archive by its bytes.
        patch.setattr(model_sources, "content_identity", sha256_of)
        released = published()
    before = chained(tmp_path, de_en, position=2) / "model.json"
    package = shutil.copytree(model_archive._PACKAGE, tmp_path / model_archive._PACKAGE.name)
    edit("delivery/server.py", "Serve an export over HTTP.", "Other words.")
    edit("delivery/server.py", "MAX_BYTES = ", "# A comment.\nMAX_BYTES = ")
    edit("context.py", "    resumed: bool", "    unknown_to_the_server: int = 0\n    resumed: bool")
    edit("delivery/server.py", "container_protocol", "wire")
    (package / "stages/delivery/container_protocol.py").rename(package / "stages/delivery/wire.py")
    modules = [each.replace("container_protocol", "wire") for each in model_archive._MODULES]
    monkeypatch.setattr(model_archive, "_MODULES", modules)
    monkeypatch.setattr(model_archive, "_PACKAGE", package)
    assert (chained(tmp_path, de_en, position=2) / "model.json").read_text() == before.read_text()
    assert published() == released
    edit("delivery/wire.py", '"utf-8-sig"', '"utf-8"')
    assert published()["arn"].endswith("toys/2")
    edit("firefox/engine.py", 'return "".join(parts[:-1])', 'return "".join(parts)')
    assert published()["arn"].endswith("toys/3")


def test_a_model_keeps_the_sites_vpc_and_a_name_of_its_own(aws, de_en, en_fr, tmp_path):
    own, other = repacked(tmp_path, de_en), chained(tmp_path, en_fr)
    for models in ([own], [own], [own, other]):
        run(publishing.create_model, tmp_path, {"models": models}, "toy", SITE, [])
    names = [each["ModelName"] for each in aws("sagemaker").list_models()["Models"]]
    described = [aws("sagemaker").describe_model(ModelName=name) for name in names]
    alone, both = sorted(described, key=lambda model: bool(model.get("Containers")))
    assert [name[:4] for name in names] == ["toy-"] * 2
    first, second = (container["ModelDataUrl"] for container in both["Containers"])
    assert first == alone["PrimaryContainer"]["ModelDataUrl"] != second
    assert both["VpcConfig"]["Subnets"] == SITE["subnets"]


def test_an_archive_in_s3_is_repacked_only_if_it_lacks_the_server(aws, en_fr, tmp_path):
    ready = servable(en_fr, tmp_path / "ready").archive
    ready.write_bytes(
        gzip.compress(gzip.decompress(ready.read_bytes()))
    )  # Not as we would pack it.
    aws("s3").upload_file(str(ready), "bucket", "theirs/model.tar.gz")
    for file in en_fr.iterdir():
        aws("s3").upload_file(str(file), "bucket", f"export/{file.name}")
    outs = [
        chained(tmp_path, model)
        for model in ("s3://bucket/theirs/model.tar.gz", "s3://bucket/export", ready)
    ]
    urls = [json.loads((out / "model.json").read_text())["url"] for out in outs]
    assert (outs[0] / "model.tar.gz").read_bytes() == ready.read_bytes()
    assert (
        urls[1] != urls[0] == urls[2] == f"{SITE['bucket']}/models/{sha256_of(ready)}/model.tar.gz"
    )
    with pytest.raises(BadInput, match=r"there is no s3://bucket/none/metadata.json"):
        chained(tmp_path, "s3://bucket/none")
    with pytest.raises(BadInput, match="en-fr writes fr, but de-en, which follows it, reads de"):
        chained(tmp_path, "s3://bucket/export", position=-1)


def test_a_policy_sets_the_attempts_and_the_waits(sagemaker, de_en, tmp_path, monkeypatch):
    own, waits = repacked(tmp_path, de_en), []
    monkeypatch.setattr(time, "sleep", waits.append)
    policy = {"errors": ["throttling"], "attempts": 4, "interval-seconds": 100, "backoff": 3}
    refusals = sagemaker.refusals["CreateModelPackage"]
    refusals += [THROTTLED] * 3 * 4  # boto3 itself makes three calls an attempt.
    with pytest.raises(OutOfAttempts, match="throttling in attempt 4 of 4"):
        register(tmp_path, [own], retry=[policy])
    assert ([each for each in waits if each > 20], refusals) == ([100, 300, 900], [])
    refusals += [("InternalFailure", "oops")]
    with pytest.raises(Transient, match="oops"):
        register(tmp_path, [own], retry=[policy])
    refusals += [("AccessDeniedException", "not you")]
    with pytest.raises(BadInput, match="not you"):
        register(tmp_path, [own], retry=[policy])
    refusals += [THROTTLED] * 3 * 3
    assert register(tmp_path, [own], retry=[policy])["published"]["arn"].endswith("toys/1")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("bucket", "s3://other", "NoSuchBucket"), ("inference-image", IN_ECR, "ECR has no image")],
)
def test_what_is_not_there_is_refused_before_anything_trains(
    sagemaker, home, tmp_path, key, value, message
):
    write_config(home.root, {f"sagemaker.{key}": value}, {"sagemaker": SITE}, "site.yml")
    config = write_config(tmp_path, {"publish.register.group": "g"})
    (error,) = as_json("train", config, status=2)["errors"]
    assert (error["path"], message in error["message"]) == ("publish", True)
    assert not home.tasks.exists()


def test_a_run_registers_its_model_and_its_jobs_follow_their_policy(
    sagemaker, aws, en_fr, tmp_path
):
    edits = {
        "target-stage": "publish",
        "datasets": {"train": ["demo_train"], "devtest": ["demo_dev"], "test": ["demo_test"]},
        "publish": {"register": {"group": "demo", "approval-status": "Approved"}},
        "publish.after": [str(en_fr)],
    }
    first = as_json("train", write_config(tmp_path, edits, SHORT))
    assert first["published"]["languages"] == "de-en-fr"
    package = aws("sagemaker").describe_model_package(ModelPackageName=first["published"]["arn"])
    properties, (score,) = package["CustomerMetadataProperties"], first["metrics"][-1:]
    assert (package["ModelApprovalStatus"], properties["experiment"]) == ("Approved", "ci")
    assert (score["stage"], str(score["chrf"])) == (
        "evaluate-quantized",
        properties["chrf:demo_test"],
    )

    def read(url):
        return yaml.safe_load(
            aws("s3").get_object(Bucket="bucket", Key=url.split("/", 3)[3])["Body"]
        )

    scores = read(package["ModelMetrics"]["ModelQuality"]["Statistics"]["S3Uri"])
    assert scores["metrics"]["bleu:demo_test"]["value"] == score["bleu"]
    assert read(properties["config"])["datasets"]["train"] == ["demo_train"]
    assert first["published"]["arn"] in translations("status").stdout

    # As jobs, with a policy. That is in no key, so only what is forced or changed runs.
    policy = {"errors": ["capacity", "resource-limit"], "attempts": 3, "interval-seconds": 2}
    edits["publish"] = {"create-model": {"name": "demo"}, "repack": {"retry": policy}}
    del edits["publish.after"]
    config = write_config(tmp_path, edits, SHORT)
    assert [t["stage"] for t in as_json("plan", config)["tasks"] if t["action"] == "run"] == [
        "publish"
    ]
    command = ["train", config, "--on", "sagemaker", "--force", "publish-repack"]
    sagemaker.refusals["CreateTrainingJob"] = [("ResourceLimitExceeded", "is 1 Instances")]
    sagemaker.fail_with = ["CapacityError: none"] * 2
    assert "capacity in attempt 3 of 3" in translations(*command, status=1).stderr
    log = translations("logs", "publish-repack", "--attempt", 1).stdout
    assert "is 1 Instances); trying again in 2 s" in log
    assert "its last job failed" in translations("logs", "publish-repack").stdout
    sagemaker.fail_with = ["CapacityError: none"]
    model = as_json(*command)["published"]
    assert (model["kind"], model["archives"]) == ("model", first["published"]["archives"][:1])
    job = sagemaker.requests["CreateTrainingJob"][-2]
    assert job["TrainingJobName"].startswith("publish-repack")
    assert job["VpcConfig"]["Subnets"] == SITE["subnets"]
    assert job["ResourceConfig"]["VolumeKmsKeyId"] == SITE["kms-key"]

    aws("sagemaker").delete_model(ModelName=model["arn"].rpartition("/")[2])
    again = as_json("train", config)
    assert [task["stage"] for task in again["tasks"] if task["action"] == "run"] == ["publish"]
    assert [each["ModelArn"] for each in aws("sagemaker").list_models()["Models"]] == [model["arn"]]
