// The first page: every experiment, with its latest run.

import { chooser } from "./choosing.js";
import { h } from "./dom.js";
import { count, groupBy, number, sum, usd, when } from "./format.js";
import { card, countsText, runPill, stateBar, sweepName, table } from "./parts.js";
import { runLink, sweepLink, trainLink } from "./route.js";

export function experimentsPage({ on, is_this_machine, experiments }) {
  return h(".content",
    h(".heading", h("h1", "Experiments"), h("span.muted", is_this_machine ? "on this machine" : `on ${on}`), openById()),
    sweeps(experiments),
    experiments.length
      ? card("Latest runs", experiments.length > 1 && "Tick runs to compare them",
        table(["Experiment", "State", "Tasks", ">chrF", ">Cost", ">Started"], experiments.map(row)))
      : h(".empty", h("h2", "No runs yet"),
        h("p", "The example config trains a first model in a few minutes, with nothing to download."),
        h("a.button.primary", { href: trainLink({}) }, "Train a model")));
}

function sweeps(experiments) {
  const members = experiments.flatMap(({ name, runs }) => runs.filter((run) => run.sweep).map((run) => ({ ...run, name })));
  const found = [...groupBy(members.sort((a, b) => b.created - a.created), (run) => run.sweep)];
  return found.length > 0 && card("Sweeps", null, table(["Sweep", "Runs", ">Cost", ">Started"], found.map(([id, runs]) => [
    h("a.experiment", { href: sweepLink(id) }, h("bdi", sweepName(runs))),
    countsText(Object.fromEntries([...groupBy(runs, (run) => run.state)].map(([state, same]) => [state, same.length]))),
    usd(sum(runs, (run) => run.usd)), when(runs.at(-1).created),
  ])));
}

function row({ name, src, trg, runs }) {
  const latest = runs.at(-1);
  const score = runs.findLast((run) => run.score)?.score;
  return [
    h(".led", chooser(latest.id, name), h("div", h("a.experiment", { href: runLink(latest.id) }, h("bdi", name)),
      h(".muted", `${src} → ${trg} · ${count(runs.length, "run")}`))),
    runPill(latest),
    [stateBar(latest.counts), h(".muted", countsText(latest.counts))],
    score ? [h("strong", number(score.chrf, 1)), h(".muted", score.model)] : "–",
    usd(sum(runs, (run) => run.usd)), when(latest.created),
  ];
}

function openById() {
  const input = h("input", {
    placeholder: "Open a run by its id", "aria-label": "Open a run by its id", required: true,
    pattern: "\\s*[\\w\\-]{22}\\s*", title: "The 22 characters of a run's id",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = runLink(input.value.trim());
  };
  return h("form.push", { onsubmit, "data-own": "open" }, input);
}
