"""Score one run's student in Marian, and its export in both of Firefox's engines.

    python benchmarks/engines.py RUN

The run is in $TRANSLATIONS_HOME, and has one test set. `make test` installs Bergamot's engine.
"""

import subprocess
import sys
from pathlib import Path

from sacrebleu import corpus_chrf

from translations_taskgraph.config.places import LOCAL
from translations_taskgraph.runs.judging.datasets import shared_sets
from translations_taskgraph.runs.judging.systems import export_of, find_system
from translations_taskgraph.runs.judging.workspace import Workspace

BERGAMOT = Path(__file__).parents[1] / "tests" / "js" / "translate.mjs"


def main(run: str) -> None:
    with Workspace(LOCAL.name) as workspace:
        student = find_system(f"{run}:distillation-student-model-finetune", workspace)
        export = find_system(run, workspace)
        (test,) = shared_sets([export], workspace)
        outputs = {"Marian": student.translate(test), "fxtranslate": export.translate(test)}
    command = ["node", str(BERGAMOT), str(export_of(run, LOCAL.name))]
    text = "".join(f"{line}\n" for line in test.sources)
    outputs["Bergamot"] = subprocess.check_output(command, input=text, text=True).splitlines()
    for engine, lines in outputs.items():
        same = sum(a == b for a, b in zip(lines, outputs["fxtranslate"], strict=True))
        chrf = corpus_chrf(lines, [test.references]).score
        print(f"{engine}: chrF {chrf:.1f}; {same} of {len(lines)} lines are fxtranslate's")


if __name__ == "__main__":
    main(sys.argv[1])
