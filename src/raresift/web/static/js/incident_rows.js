// The rows of an episode, or of an incident that is no longer flagged.

import { get } from "./api.js";
import { openRow } from "./card.js";
import { clipped, closeButton, h, openDialog, table } from "./dom.js";
import { chance } from "./format.js";
import { subscribe } from "./session.js";
import { undoButton } from "./verdicts.js";
import { load, openingRow, pager, tagsGiven } from "./widgets.js";

/** `cells(row)` follow each row's id and time. */
function rowList(id, headings, cells) {
  const element = h("div.stack");
  const line = (row) => openingRow(row.id, openRow, h("td", row.time), cells(row));
  let shownPage = 0;
  function turnTo(page = shownPage) {
    shownPage = page;
    load(element, async () => {
      const found = await get("incident-rows", { id, page });
      if (!found.total) return h("p.soft", "Its rows have been dropped for their age.");
      return [h("div.scroll", table("table", ["Row", "Time", ...headings], found.rows.map(line))), pager(found, turnTo)];
    });
  }
  return { element, turnTo };
}

/** `turnTo()` draws it. */
export const taggedRows = (id) => rowList(id, ["Tags"], (row) => h("td", tagsGiven(row.tags)));

export function showRows({ id, number, when }) {
  const { element, turnTo } = rowList(id, ["Basis", h("th.number", "Probability"), "Reason"], (row) => [
    h("td.soft", row.how),
    h("td.number", row.probability !== null && chance(row.probability)),
    clipped("td.rest", row.reason),
  ]);
  const title = `Episode ${number}, ${when}`;
  const top = h("div.bar", h("h1", title), undoButton(), closeButton());
  openDialog("dialog.episode-rows", title, h("div.stack", top, element)).addEventListener(
    "close",
    subscribe((state, own) => own && turnTo()),
  );
  turnTo();
}
