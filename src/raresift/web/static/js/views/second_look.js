// Tags that need another look: disagreements, those that the model doubts, and unsure ones.

import { get } from "../api.js";
import { openRow } from "../card.js";
import { clipped, h, table } from "../dom.js";
import { chance, count } from "../format.js";
import { undoButton } from "../verdicts.js";
import { load, openingRow, tagsGiven } from "../widgets.js";

const LISTS = [
  [
    "disagreements",
    "Disagreements",
    "These rows train nothing until someone settles them. Open one and give the verdict that stands.",
    "No two reviewers disagree.",
  ],
  [
    "doubted",
    "Tags that the model doubts",
    "The other tags point the other way. It may be a slip of the hand, or something new.",
    "The model doubts none of the tags.",
  ],
  ["unsure", "Unsure", "These rows were read and train nothing.", "No row is tagged unsure."],
];

export function secondLookView() {
  const lists = h("div.stack");
  let drawn;

  const reload = () =>
    load(lists, async () => {
      const found = await get("second-looks");
      return LISTS.map(([key, ...texts]) => section(found[key], ...texts));
    });

  function watch({ revision, progress }) {
    const now = JSON.stringify([revision, progress.doubted]);
    if (now !== drawn) reload();
    drawn = now;
  }
  return { element: h("div.stack", lists, h("div.bar", undoButton())), enter: reload, watch };
}

function section(rows, title, meaning, none) {
  const doubts = rows.some((row) => "probability" in row);
  const line = (row) =>
    openingRow(
      row.id,
      openRow,
      h("td.said", tagsGiven(row.tags)),
      doubts && h("td.number", chance(row.probability)),
      clipped("td.rest.soft", row.headline),
    );
  const headings = [
    "Row",
    "Tags",
    ...(doubts ? [h("th.number", "Chance of an event")] : []),
    "Stands out in",
  ];
  return h(
    "section.box.stack",
    h("h2", rows.length ? `${title} (${count(rows.length)})` : title),
    h("p.soft", rows.length ? meaning : none),
    rows.length > 0 && table("table.folding", headings, rows.map(line)),
  );
}
