// A line of the policy in words, and the marks of what it has decided.

import { h } from "./dom.js";

export const CELLS = ["entity", "kind", "field", "value", "severity", "start", "end"];

export const actionChip = (action) => h(`span.chip.${action === "always" ? "event" : ""}`, action);

export const conditions = (line, cells = CELLS) =>
  cells
    .filter((name) => line[name])
    .map((name) => [h("span.condition", h("span.soft", `${name} `), h("bdi", line[name])), " "]);

/** What the policy did to a row or an alert line. */
export const policyChip = (action) =>
  action
    ? h(`span.chip.${action === "always" ? "event" : ""}`, { title: "Decided by the policy" }, `policy: ${action}`)
    : null;

/** The lines that match a card or an incident. `covers` says how much of it each one decides. */
export const decidingLines = (lines = []) =>
  lines.map((line) =>
    h(
      "p.decided.small",
      policyChip(line.action),
      ` ${line.covers}: `,
      conditions(line),
      line.note ? h("bdi", `“${line.note}”`) : null,
    ),
  );
