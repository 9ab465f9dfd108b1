import json
import re
import shutil

import pytest

from tests import stage_code


def test_no_stage_has_changed_without_a_word(before):
    assert before == json.loads(stage_code.RECORD.read_text()), stage_code.__doc__


@pytest.fixture(scope="module")
def before():
    return stage_code.fingerprints()


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(stage_code.PACKAGE, tmp_path / stage_code.PACKAGE.name, ignore=ignored)


def append(file, text):
    file.write_text(f"{file.read_text()}\n{text}\n")


@pytest.mark.slow
def test_comments_moves_and_code_that_no_stage_reaches_do_not_count(before, package):
    append(package / "stages/modelling/feed/curriculum.py", '# A comment.\n"""More words."""')
    append(package / "stages/text/corpus.py", "import wave\ndef unused():\n    return wave")
    append(package / "stages/environments/opustrainer.txt", "# A comment.")
    (package / "stages/text/corpus.py").rename(package / "stages/marian/texts.py")
    (package / "stages/delivery/server.py").rename(package / "stages/delivery/serving.py")
    for file in package.rglob("*.py"):
        text = file.read_text().replace("stages.text.corpus", "stages.marian.texts")
        file.write_text(re.sub(r"(delivery[./])server\b", r"\1serving", text))
    assert stage_code.fingerprints(package) == before


@pytest.mark.slow
def test_a_change_counts_for_the_stages_that_reach_it(before, package):
    edits = {
        "modelling/scoring.py": (
            "MAX_LENGTH = 1",
            ["scoring:score_translations", "starting_student:check_student"],
        ),
        "environments/opuscleaner.txt": (
            "ftfy==1.0",
            ["cleaning:clean_parallel", "cleaning:clean_mono"],
        ),
        "aligning/__init__.py": ("print()", ["alignment:align", "shortlist:build_shortlist"]),
        "data/sources/hplt.py": (
            "read = 1",
            ["importing:import_mono", "importing:import_parallel"],
        ),
        "delivery/server.py": ("MAX_BYTES = 1", ["publishing:repack", "publishing:repack_chained"]),
    }
    for name, (text, _) in edits.items():
        append(package / "stages" / name, text)
    changed = stage_code.unexplained(before, stage_code.fingerprints(package))
    assert sorted(changed) == sorted(name for _, names in edits.values() for name in names)
