"""What the dashboard's buttons do: plan, launch and rerun."""

import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

from translations_taskgraph.config.problems import ConfigError, Problem
from translations_taskgraph.config.sweeps import Experiments
from translations_taskgraph.planning.plan import Plan
from translations_taskgraph.planning.sweeps import SweepPlan, plans_in
from translations_taskgraph.queue.home import Home
from translations_taskgraph.runs.control import to_rerun
from translations_taskgraph.runs.places import request_for
from translations_taskgraph.runs.reading.reader import Reader
from translations_taskgraph.runs.reading.sweeps import runs_in
from translations_taskgraph.runs.request import RunRequest
from translations_taskgraph.runs.stopping import SpendingLimit, require_prices
from translations_taskgraph.runs.sweeps import plan_of, sweep_request
from translations_taskgraph.runs.training import resume
from translations_taskgraph.system.files import write_atomically

_PRICE_TOLERANCE = 1.01
LOG = "dashboard.log"
_LIMITS = "spending-limits"


class Controls:
    def __init__(self, reader: Reader, on: str, home: Home) -> None:
        self._reader = reader
        self._place = reader.place
        self._on = on
        self._home = home
        self._one_graph = threading.Lock()  # taskgraph keeps its state in modules.

    def plan(
        self, asked: Experiments, edited: str | None = None
    ) -> tuple[RunRequest, Plan | SweepPlan]:
        """`edited` is the run whose config this began as, which the plan's reasons compare with."""
        with self._one_graph:
            if asked.is_sweep:
                request = sweep_request(asked.configs, self._on, None)
            else:
                request = request_for(asked.configs[0], self._on, None).editing(edited or "")
            return request, plan_of(request, self._place.services, self._home.site())

    def launch(
        self,
        asked: Experiments,
        agreed_usd: float,
        edited: str | None = None,
        max_spend: float | None = None,
    ) -> tuple[str, list[Problem]]:
        """The id of the run or sweep, and this place's warnings.

        The same config joins its unfinished run.
        """
        request, plan = self.plan(asked, edited)
        if plan.estimate.cost_usd > agreed_usd * _PRICE_TOLERANCE:
            raise ConfigError.of(
                f"the estimate has risen to ${plan.estimate.cost_usd:,.2f} since the plan was "
                "shown; look at the new plan, and launch again"
            )
        if max_spend is not None:
            require_prices("a spending limit", plan.unpriced_pools, plan.tasks)
        members = zip(plans_in(plan), request.members or [request], strict=True)
        warnings = [each for member in members for each in self._place.check(*member)]
        group_id, carried_on = self._place.start(request)
        if carried_on:
            self.rerun(group_id, None, max_spend)
        elif max_spend is not None or not self._place.is_driven(group_id):
            self._hand_over(group_id, max_spend)
        return group_id, list(dict.fromkeys(warnings))

    def rerun(self, group_id: str, label: str | None, max_spend: float | None = None) -> None:
        """Resume here and not in the new command, which would undo a cancel that came first.

        Without `max_spend`, any limit that the run was given before still holds.
        """
        max_spend = self.limit_of(group_id) if max_spend is None else max_spend
        if limit := SpendingLimit.of(max_spend, self._on):
            limit.check_before_resuming(self._reader, self._whole(group_id))
        runs = runs_in(self._reader, group_id)
        tasks = {each for run in runs for each in to_rerun(self._reader, run, label)}
        self._hand_over(self._whole(resume(self._reader, group_id, tasks)), max_spend)

    def limit_of(self, group_id: str) -> float | None:
        """The spending limit that the dashboard gave a run, or its sweep."""
        with suppress(OSError, ValueError):
            return float((self._home.root / _LIMITS / self._whole(group_id)).read_text())
        return None

    def _whole(self, group_id: str) -> str:
        """The sweep of a run, or else the run itself."""
        runs = self._reader.submissions([group_id])
        return next((run.sweep for run in runs if run.sweep), group_id)

    def _hand_over(self, group_id: str, max_spend: float | None) -> None:
        """Leave the run to a `translations rerun` in a session of its own, which outlives us."""
        command = [sys.executable, "-P", "-m", "translations_taskgraph.cli", "rerun", "--no-retry"]
        if max_spend is not None:
            (self._home.root / _LIMITS).mkdir(exist_ok=True)
            write_atomically(self._home.root / _LIMITS / group_id, str(max_spend).encode())
            command += ["--max-spend", str(max_spend)]
        command += ["--on", self._on, "--", group_id]
        with ExitStack() as stack, (self._home.root / LOG).open("ab") as log:
            stack.enter_context(self._place.driving(group_id))
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            stack.callback(process.wait)
            threading.Thread(target=stack.pop_all().close, daemon=True).start()
