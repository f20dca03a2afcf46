// Results: with time the incidents come first, and the list of rows is a key away.

import { h } from "../dom.js";
import { session } from "../session.js";
import { pauseVerdicts } from "../verdicts.js";
import { incidentsView } from "./incidents.js";
import { resultsView } from "./results.js";

export function outcomeView() {
  const incidents = incidentsView();
  const rows = resultsView(({ episode }) => {
    incidents.aimAt(episode);
    show(0);
  });
  const views = [incidents, rows];
  const tabs = [
    ["Incidents", "i"],
    ["Rows", "o"],
  ].map(([name, key], i) =>
    h("button", { "data-key": key, onclick: () => show(i) }, name, " ", h("kbd", key.toUpperCase())),
  );
  const switcher = h("div.tabs", tabs);
  let chosen = 0;
  const current = () => views[session.state.has_time ? chosen : 1];

  function arrange() {
    switcher.hidden = !session.state.has_time;
    views.forEach((view, i) => {
      view.element.hidden = view !== current();
      tabs[i].ariaPressed = view === current();
    });
  }

  function show(which) {
    chosen = which;
    arrange();
    pauseVerdicts();
    current().enter();
  }

  return {
    element: h(
      "div.outcome-view",
      switcher,
      views.map(({ element }) => element),
    ),
    enter: () => show(chosen),
    refresh(state, own) {
      arrange();
      (current().refresh ?? current().enter)(state, own);
    },
    watch: (state, own) => current().watch(state, own),
  };
}
