// Starts the page and switches between its views.
//
// A view has an `element` and `enter()`. It may have `update(state, own)`, called on every new state,
// `watch(state, own)`, called only while it is shown, and `leave()`. When the rows or the settings change,
// `refresh()` runs in place of `watch`, or `enter()` if there is none. It must not move the focus.

import { fill, h } from "./dom.js";
import { followFocus } from "./focus.js";
import { setUpHeader, setUpTheme } from "./header.js";
import { listenForKeys } from "./keys.js";
import { trouble } from "./messages.js";
import { connect, session, subscribe } from "./session.js";
import { pauseVerdicts } from "./verdicts.js";
import { auditView } from "./views/audit.js";
import { exploreView } from "./views/explore.js";
import { networkView } from "./views/network.js";
import { outcomeView } from "./views/outcome.js";
import { reviewView } from "./views/review.js";
import { rulesView } from "./views/rules.js";
import { secondLookView } from "./views/second_look.js";
import { tuneView } from "./views/tune.js";

function start() {
  const disputes = h("span.chip.doubt", { title: "Disagreements to settle" });
  const views = [
    ["#review", "r", "Review", reviewView()],
    ["#results", "e", "Results", outcomeView()],
    ["#explore", "v", "Explore", exploreView()],
    ["#audit", "a", "Audit", auditView()],
    ["#network", "w", "Model", networkView()],
    ["#rules", "h", "Rules", rulesView()],
    ["#tune", "x", "Tune", tuneView()],
    ["#second-look", "s", ["Second look", disputes], secondLookView()],
  ].map(([href, key, name, view]) => {
    const link = h(
      "a",
      { href, "data-key": key, title: `Key: ${key.toUpperCase()}`, onclick: () => (location.hash = href) },
      name,
    );
    return { ...view, href, link };
  });
  let current;
  let edition = session.state.edition;

  function route() {
    const wanted = views.find(({ href }) => href === location.hash) ?? views[0];
    if (wanted === current) return;
    current?.leave?.();
    current = wanted;
    for (const view of views) {
      view.element.hidden = view !== current;
      view.link.ariaCurrent = view === current ? "page" : null;
    }
    pauseVerdicts();
    current.enter();
  }

  function update(state, own) {
    const { disagreements } = state.progress;
    Object.assign(disputes, { textContent: disagreements, hidden: !disagreements });
    for (const view of views) view.update?.(state, own);
    const isNew = state.edition !== edition;
    edition = state.edition;
    if (isNew) (current.refresh ?? current.enter)(state, own);
    else current?.watch?.(state, own);
  }

  fill(
    document.querySelector("nav"),
    views.map(({ link }) => link),
  );
  fill(
    document.querySelector("main"),
    views.map(({ element }) => element),
  );
  update(session.state, false);
  route();
  subscribe(update);
  addEventListener("hashchange", route);
  // A quick key can come before that event, and is meant for the new view.
  addEventListener("keydown", route, { capture: true });
  setUpHeader();
  followFocus();
  listenForKeys();
}

setUpTheme();
connect().then(start, (error) => trouble(error.message));
