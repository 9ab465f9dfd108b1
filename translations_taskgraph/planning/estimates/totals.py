"""The estimate of a whole run, from the hours of its tasks."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from operator import attrgetter

from translations_taskgraph.config.loading import Config
from translations_taskgraph.config.places import place_named
from translations_taskgraph.config.pools import pool_name, split_pool, worker_of
from translations_taskgraph.config.site.model import Site
from translations_taskgraph.planning.estimates.data import Data
from translations_taskgraph.planning.estimates.durations import Duration, Estimator
from translations_taskgraph.planning.estimates.work import Worker
from translations_taskgraph.planning.graph import Graph
from translations_taskgraph.planning.history import History
from translations_taskgraph.planning.reuse import Resolution

Figure = Callable[[Duration], float]
_RANGE = [attrgetter(name) for name in ("hours", "low", "high")]


@dataclass(frozen=True)
class Estimate:
    gpu_hours: float
    cost_usd: float
    critical_path_hours: float
    cost_usd_spot: float
    cost_usd_standard: float
    cost_usd_low: float | None = None
    cost_usd_high: float | None = None
    hours: float | None = None
    """From start to end: the critical path, or longer where tasks share this machine."""
    hours_low: float | None = None
    hours_high: float | None = None
    preemptions: float | None = None
    """How many are expected. The plans that the first release stored have none of these six."""
    tokens_usd: float | None = None
    """The part of each cost that servers charge for tokens."""


class Forecast:
    """The `data` of a run, and the `durations` of the tasks that run, by label.

    Those are for the pools' workers, which the dollars pay for. Only a run on this machine that
    wants no GPU has this machine's instead.
    """

    def __init__(
        self, config: Config, site: Site, graph: Graph, resolution: Resolution, history: History
    ) -> None:
        self.graph, self._site = graph, site
        self.here = _this_machine(graph)
        self.data = Data(config, site.estimates, graph, resolution, history)
        running = {n: resolution.choices[n].spec for n in graph.nodes if resolution.runs(n)}
        texts = {label: self.data.read_by(spec) for label, spec in running.items()}
        estimator = Estimator(config, site, graph, history, self.data)
        estimator.calibrate(running)

        def on(machine: Worker | None) -> dict[str, Duration]:
            return {
                label: estimator.duration(spec, graph.nodes[label].pool, texts[label], machine)
                for label, spec in running.items()
            }

        self._in_place = on(self.here)
        wants_gpus = any(node.spec.gpus for node in graph.nodes.values())
        self.durations = on(None) if self.here and wants_gpus else self._in_place

    def price(self, pool: str) -> float:
        return place_named(self.graph.run_on).price(pool, self._site) or 0

    def total(self, shared: Collection[str] = ()) -> Estimate:
        """A run waits for the tasks that it has `shared` with another, but pays for none."""
        nodes = self.graph.nodes
        own = [(nodes[n], each) for n, each in self.durations.items() if n not in shared]
        pools = {node.pool: split_pool(node.pool) for node, _ in own}

        def cost(figure: Figure, worker_class: str = "") -> float:
            prices = {
                pool: self.price(pool_name(machine, worker_class or own_class))
                for pool, (machine, own_class) in pools.items()
            }
            return sum(figure(each) * prices[node.pool] for node, each in own)

        likely, low, high = _RANGE
        tokens = sum(each.tokens.usd for _, each in own)
        figures = (
            sum(each.hours * node.spec.gpus for node, each in own),
            cost(likely) + tokens,
            self._critical_path(self.durations, likely),
            cost(attrgetter("on_spot"), "spot") + tokens,
            cost(attrgetter("on_standard"), "standard") + tokens,
            cost(low) + sum(each.tokens.low for _, each in own),
            cost(high) + sum(each.tokens.high for _, each in own),
            *map(self._elapsed, _RANGE),
            sum(each.preemptions for _, each in own),
            tokens,
        )
        return Estimate(*(round(float(figure), 6) for figure in figures))

    def _critical_path(self, durations: Mapping[str, Duration], figure: Figure) -> float:
        ends: dict[str, float] = {}
        for label, node in self.graph.nodes.items():
            if label in durations:
                start = max((ends.get(each, 0) for each in node.dependencies), default=0)
                ends[label] = start + figure(durations[label])
        return max(ends.values(), default=0)

    def _elapsed(self, figure: Figure) -> float:
        """On one machine, tasks also wait for its cores and its GPUs."""
        path = self._critical_path(self._in_place, figure)
        if not (here := self.here):
            return path
        busy: dict[str, float] = defaultdict(float)
        for label, each in self._in_place.items():
            node = self.graph.nodes[label]
            if gpus := min(node.spec.gpus, here.gpus):
                busy["gpus"] += figure(each) * gpus / here.gpus
            else:  # A large task waits for every core, whether or not it uses them.
                is_large = worker_of(split_pool(node.pool)[0]).endswith("-large")
                busy["cores"] += figure(each) * (1 if is_large else each.cores / here.cores)
        return max([path, *busy.values()])


def _this_machine(graph: Graph) -> Worker | None:
    """Its cores and GPUs, if the run is to be here."""
    if sys.platform != "linux" or not place_named(graph.run_on).is_this_machine:
        return None
    from translations_taskgraph.launchers.hardware import Hardware  # Not on every OS.

    hardware = Hardware.detect()
    return Worker(hardware.cores, len(hardware.gpus))
