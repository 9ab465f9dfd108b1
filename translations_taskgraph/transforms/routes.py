"""Where the index lists a finished task. Each trust level has a namespace of its own."""

from dataclasses import dataclass
from functools import lru_cache

from translations_taskgraph.config.pools import split_pool
from translations_taskgraph.protocol.keys import digest
from translations_taskgraph.protocol.spec import PARTS, Spec


@lru_cache(maxsize=1 << 15)
def _short(*names: str) -> str:
    """A plan asks for each label's path several times."""
    return digest(*names)[:32]


@dataclass(frozen=True)
class IndexPaths:
    trust_domain: str
    level: str

    @property
    def root(self) -> str:
        return f"{self.trust_domain}.cache.level-{self.level}.pipeline"

    def of_key(self, key: str) -> str:
        return f"{self.root}.key.{key}"

    def of_salt(self, base: str) -> str:
        """The entry whose data holds the salt that the last forced or fresh run gave `base`."""
        return f"{self.root}.salt.{base}"

    def of_label(self, label: str, experiment: str = "") -> str:
        """The latest task with this label, which a plan compares with to say what changed."""
        return f"{self.root}.label.{_short(experiment, label)}"

    def of_experiment(self, name: str, src: str, trg: str) -> str:
        """The entry whose data lists the experiment's runs."""
        return f"{self.root}.experiment.{_short(name, src, trg)}"

    def of_stage(self, spec: Spec) -> str:
        """The latest task of this stage, whose time stands in for those with new labels."""
        return f"{self.root}.stage.{spec.preset}.{spec.stage}"

    def of_trial(self, spec: Spec, place: str, pool: str) -> list[str]:
        """The latest trial of this work on these workers: the experiment's own, then anyone's.

        A trial's task is listed nowhere else, so no plan can find it to reuse.
        """
        work = spec.preset, spec.stage, spec.dataset, spec.recipe.languages, PARTS in spec.inputs
        owners, (machine, _) = (spec.experiment, ""), split_pool(pool)
        return [f"{self.root}.trial.{digest(each, place, machine, work)[:32]}" for each in owners]
