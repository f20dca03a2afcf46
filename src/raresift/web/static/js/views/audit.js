// Random checks of the labels: an overview of both, and the reading of one.

import { get, post } from "../api.js";
import { boundInWords, changesInWords, precisionInWords } from "../audit_findings.js";
import { planner } from "../audit_planner.js";
import { cardSlot } from "../card_slot.js";
import { afterPaint, closeButton, fill, h, openDialog } from "../dom.js";
import { plural } from "../format.js";
import { followAudit, session } from "../session.js";
import { empty, load, staleNotice } from "../widgets.js";

const CHECKS = {
  dismissed: {
    title: "What was missed?",
    purpose: "Read dismissed rows at random, to bound how many events lie among them.",
    waiting: (rows) => `${plural(rows, "row")} dismissed unread`,
    name: "audit",
    key: "c",
    path: "audit/bound",
    inWords: boundInWords,
  },
  flagged: {
    title: "How many flagged rows are real?",
    purpose: "Read rows labelled as events at random, to learn the model's precision.",
    waiting: (rows) => `${plural(rows, "row")} flagged and unread`,
    name: "check",
    key: "p",
    path: "audit/precision",
    inWords: precisionInWords,
  },
};

const RULES =
  "Cards come in a fixed random order, and none can be skipped. The model gives no hint. " +
  "You may stop at any time: the figures stay valid.";

export function auditView() {
  const element = h("div.audit");
  const plan = planner();
  let watch;

  function showOverview() {
    session.audit = null;
    const revision = session.state.revision;
    const stale = staleNotice(showOverview);
    const checks = Object.keys(CHECKS).map((subject) => overview(subject, read));
    fill(element, h("div.halves", h("div.stack", stale, checks), plan.element));
    plan.reload();
    watch = (state) => (stale.hidden = state.revision <= revision);
  }

  async function read(subject) {
    const view = reading(subject, showOverview);
    fill(element, view.element);
    watch = view.watch;
    await followAudit(subject);
  }

  return {
    element,
    enter: () => session.audit || showOverview(),
    leave: () => (session.audit = null),
    watch: (state, own) => watch(state, own),
  };
}

function overview(subject, read) {
  const { title, purpose, waiting, name, key, path, inWords } = CHECKS[subject];
  const body = h("div.stack");

  async function start(anew) {
    await load(body, async () => {
      await post("audit/start", { subject, new: anew });
      if (body.checkVisibility()) read(subject);
    });
  }

  const button = (text, onclick) =>
    h("button.primary", { "data-key": key, onclick }, text, " ", h("kbd", key.toUpperCase()));

  load(body, async () => {
    const found = await get(path);
    const rows = found[subject];
    if (!found.begun)
      return rows
        ? [h("p.finding", waiting(rows), "."), h("div.bar", button(`Start the ${name}`, () => start(false)))]
        : h("p.finding.soft", `No row is ${subject} and unread, so there is nothing to check.`);
    return [
      inWords(found),
      subject === "dismissed" && changes(),
      h(
        "div.bar",
        found.answered < rows && button(`Continue the ${name}`, () => read(subject)),
        h("button", { onclick: () => confirmRestart(name, () => start(true)) }, "Start anew"),
        found.audits > 1 && h("span.soft.small", `This is audit ${found.audits} of this project.`),
      ),
    ];
  });
  return h("section.box.stack", { "aria-label": title }, h("h2", title), h("p.soft", purpose), body);
}

// This scores every row, so it comes after the bound, and never while cards are read.
function changes() {
  const element = h("div", h("p.soft.small", "Comparing the frozen rows with today's…"));
  load(element, async () => {
    const bound = await get("audit/bound", { compare: true });
    return bound.outdated
      ? h("p.notice", changesInWords(bound))
      : h("p.soft.small", "The frozen rows are still the ones dismissed today.");
  });
  return element;
}

function confirmRestart(name, restart) {
  function onclick() {
    dialog.close();
    restart();
  }
  const dialog = openDialog(
    "dialog",
    "Start anew",
    h(
      "div.stack",
      h("div.bar", h("h1", `Start a new ${name}?`), closeButton()),
      h(
        "p",
        "Today's rows are frozen, and the count starts again at 0. Your answers so far stay as tags. ",
        "Do not start anew to be rid of a bad result: the confidence would no longer hold.",
      ),
      h("div.bar", h("button.primary", { onclick }, "Freeze today's rows")),
    ),
  );
}

function reading(subject, stop) {
  const { title, name, path, inWords } = CHECKS[subject];
  const slot = cardSlot("data-audit-id");
  const findings = h("div.stack", { "aria-live": "polite" });
  const done = empty(`The ${name} is complete`, "Every frozen row has been read.");
  let revision;

  function watch(state, own) {
    if (state.audit?.subject !== subject) return;
    slot.show(state.audit.card, done, state, own);
    // The card does not wait for the figures.
    if (state.revision !== revision) afterPaint(() => load(findings, async () => inWords(await get(path))));
    revision = state.revision;
  }

  const side = h(
    "aside",
    h("section.box.stack", { "aria-label": title }, h("h2", title), findings),
    h(
      "section.box.stack",
      h("p.soft.small", RULES),
      h("button", { "data-key": "b", onclick: stop }, "Stop for now ", h("kbd", "B")),
    ),
  );
  return { element: h("div.review", slot.placeholder, side), watch };
}
