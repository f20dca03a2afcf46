// Random checks of the labels: an overview of both, and the reading of one.

import { get } from "../api.js";
import { boundInWords, changesInWords, precisionInWords } from "../audit_findings.js";
import { planner } from "../audit_planner.js";
import { cardSlot } from "../card.js";
import { afterPaint, closeButton, fill, h, openDialog } from "../dom.js";
import { plural } from "../format.js";
import { toast } from "../messages.js";
import { followAudit, session, write } from "../session.js";
import { undoButton } from "../verdicts.js";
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

const MOVED_ON =
  "This row has been tagged elsewhere, or the check was started anew. The card stays for your note.";

export function auditView() {
  const element = h("div.audit");
  const plan = planner();
  const list = h("div.stack");
  const halves = h("div.halves", list, plan.element);
  let watch;

  function showOverview() {
    session.audit = null;
    const { revision, audits } = session.state;
    const stale = staleNotice(showOverview);
    const checks = Object.keys(CHECKS).map((subject) => overview(subject, read));
    fill(list, stale, checks, h("div.bar", undoButton()));
    if (!halves.isConnected) fill(element, halves); // the planner has a field, which must stay in the page
    plan.reload();
    watch = (state, own) => {
      stale.hidden = state.revision <= revision;
      if (!own && Object.keys(CHECKS).some((subject) => state.audits[subject] !== audits[subject]))
        showOverview(); // the figures on the screen are of a check that has been replaced
    };
  }

  // By the time a check has started, the reader may have gone elsewhere. New rows only redraw the overview.
  async function read(subject) {
    if (!element.checkVisibility() || session.audit) return;
    const view = reading(subject, showOverview);
    fill(element, view.element);
    watch = view.watch;
    await followAudit(subject);
  }

  return {
    element,
    enter: showOverview,
    refresh: (state, own) => (session.audit ? watch(state, own) : showOverview()),
    leave: () => (session.audit = null),
    watch: (state, own) => watch(state, own),
  };
}

function overview(subject, read) {
  const { title, purpose, waiting, name, key, path, inWords } = CHECKS[subject];
  const body = h("div.stack");
  const after = session.state.audits[subject];

  async function start() {
    await load(body, async () => {
      await write("audit/start", { subject, after });
      read(subject);
    });
  }

  const button = (text, onclick) =>
    h("button.primary", { "data-key": key, onclick }, text, " ", h("kbd", key.toUpperCase()));

  load(body, async () => {
    const found = await get(path);
    const rows = found[subject];
    if (!found.begun)
      return rows
        ? [h("p.finding", waiting(rows), "."), h("div.bar", button(`Start the ${name}`, start))]
        : h("p.finding.soft", `No row is ${subject} and unread, so there is nothing to check.`);
    return [
      inWords(found),
      changes(subject),
      h(
        "div.bar",
        found.answered < rows && button(`Continue the ${name}`, () => read(subject)),
        h("button", { onclick: () => confirmRestart(name, start) }, "Start anew"),
        found.audits > 1 && h("span.soft.small", `This is audit ${found.audits} of this project.`),
      ),
    ];
  });
  return h("section.box.stack", { "aria-label": title }, h("h2", title), h("p.soft", purpose), body);
}

// This scores every row, so it comes after the figures, and never while cards are read.
function changes(subject) {
  const element = h("div", h("p.soft.small", "Comparing the frozen rows with today's…"));
  load(element, async () => changesInWords(await get(CHECKS[subject].path, { compare: true }), subject));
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
  const slot = cardSlot("data-audit-id", { movedOn: MOVED_ON });
  const findings = h("div.stack", { "aria-live": "polite" });
  const done = empty(`The ${name} is complete`, "Every frozen row has a verdict.");
  let revision;
  let number = session.state.audits[subject];

  function watch(state, own) {
    if (state.audit?.subject !== subject) return;
    slot.show(state.audit.card, own, { message: done });
    const replaced = state.audits[subject] !== number;
    if (replaced) {
      fill(findings);
      toast(`The ${name} was started anew elsewhere, so its count starts again.`);
    }
    // The card does not wait for the figures.
    if (replaced || state.revision !== revision)
      afterPaint(() => load(findings, async () => inWords(await get(path))));
    [revision, number] = [state.revision, state.audits[subject]];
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
