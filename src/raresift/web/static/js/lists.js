// What the lists of rows in Results and Explore share: sorting by a heading, and downloads.

import { download } from "./api.js";
import { h } from "./dom.js";
import { toast } from "./messages.js";
import { session } from "./session.js";
import { novelChip } from "./widgets.js";

/** `order` is the column that the rows are sorted by, and whether downwards. Numbers start downwards. */
export function sortingHeading(text, column, numeric, [sort, descending], sorted) {
  const onclick = () => sorted(column, sort === column ? !descending : numeric);
  const order = sort === column ? (descending ? "descending" : "ascending") : null;
  const button = h("button.link", { onclick, title: text }, text);
  return h(numeric ? "th.number" : "th", { "aria-sort": order }, button);
}

// That a novel row without a label is ambiguous goes without saying.
export const doubtChips = ({ novel, ambiguous, label }) => [
  novel && [novelChip(), " "],
  ambiguous && (label || !novel) && h("span.chip.doubt", "in doubt"),
];

/** `below(row)` is a text, such as its reason, that gets the whole width under `line(row)`. */
export function listTable(headings, rows, line, below) {
  function lines(row) {
    const [first, text] = [line(row), below(row)];
    const cell = h("td", { colspan: headings.length }, h("p", { title: text }, text));
    return h("tbody", first, text ? h("tr.below", { onclick: () => first.click() }, cell) : null);
  }
  return h("table.rows", h("thead", h("tr", headings)), rows.map(lines));
}

/** For the rows that `query()` chooses, with all that has been typed in `search`. */
export function downloadButtons(path, query, search, name, asBody) {
  function button(selector, text, ending) {
    async function onclick() {
      search.settle();
      element.disabled = true;
      const file = `${session.project}-${name}.${ending}`;
      await download(path, { ...query(), ending }, file, asBody).catch((error) => toast(error.message));
      element.disabled = false;
    }
    const element = h(selector, { onclick }, text);
    return element;
  }
  return [button("button.push", "Download CSV", "csv"), button("button", "Download Excel", "xlsx")];
}
