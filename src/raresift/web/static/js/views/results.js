// Events and ambiguous rows, to search, sort, download and tag from.

import { download, get } from "../api.js";
import { openRow } from "../card.js";
import { clipped, h, table } from "../dom.js";
import { chance, plural, score } from "../format.js";
import { toast } from "../messages.js";
import { session } from "../session.js";
import { empty, load, openingRow, pager, staleNotice, tagChip, textCells } from "../widgets.js";

const KINDS = {
  all: "Events and ambiguous",
  events: "Events",
  ambiguous: "Ambiguous",
  unread: "Not yet tagged",
};
const TYPING_MS = 200;

export function resultsView() {
  const selection = { search: "", kind: "all", sort: "", descending: false };
  const body = h("div.stack");
  const summary = h("span.soft");
  const stale = staleNotice(() => reload());
  let page = 0;
  let revision = Infinity;
  let typing;

  function select(change) {
    Object.assign(selection, change);
    reload(0);
  }

  function reload(to = page) {
    [page, revision, stale.hidden] = [to, Infinity, true];
    return load(body, async () => {
      const found = await get("results", { ...selection, page });
      ({ page, revision } = found);
      summary.textContent = `${plural(found.counts.events, "row")} labelled as events, ${plural(found.counts.ambiguous, "row")} ambiguous`;
      return [
        !found.trained &&
          h(
            "p.notice",
            "No event has been tagged yet, so there is no network. These are the unusual rows, and all are ambiguous.",
          ),
        found.total
          ? [h("div.scroll", resultsTable(found)), pager(found, reload)]
          : empty("No rows here", "No event or ambiguous row fits this search and choice."),
      ];
    });
  }

  function heading(text, column, numeric = false) {
    const sorted = selection.sort === column;
    const onclick = () => select({ sort: column, descending: sorted ? !selection.descending : numeric });
    const order = sorted ? (selection.descending ? "descending" : "ascending") : null;
    return h(numeric ? "th.number" : "th", { "aria-sort": order }, h("button.link", { onclick }, text));
  }

  function resultsTable({ id_column, columns, rows }) {
    const headings = [
      heading("Row", id_column),
      heading("Label", "label"),
      heading("Decided by", "decided_by"),
      heading("Probability", "probability", true),
      heading("Novelty", "novelty", true),
      heading("Reason", "reason"),
      ...columns.map((name) => heading(name, name)),
    ];
    const line = (row) =>
      openingRow(
        row.id,
        (id) => openRow(id, "g"),
        h("td", row.label && tagChip(row.label), " ", row.ambiguous && h("span.chip.doubt", "ambiguous")),
        h("td.soft", row.decided_by),
        h("td.number", row.probability !== null && chance(row.probability)),
        h("td.number", score(row.novelty)),
        clipped("td.rest", row.reason),
        textCells(row.context),
      );
    return table("table", headings, rows.map(line));
  }

  const search = h("input", {
    type: "search",
    placeholder: "Search ids, reasons and context",
    "aria-label": "Search",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => select({ search: search.value }), TYPING_MS);
    },
    onkeydown: ({ key }) => key === "Enter" && search.blur(),
  });
  const kinds = Object.entries(KINDS).map(([value, text]) => h("option", { value }, text));
  const save = (ending) =>
    download("download", { ...selection, ending }, `${session.project}-results.${ending}`).catch((e) =>
      toast(e.message),
    );
  const tools = h(
    "div.bar",
    search,
    h(
      "select",
      { "aria-label": "Rows to show", onchange: ({ target }) => select({ kind: target.value }) },
      kinds,
    ),
    h("button.push", { onclick: () => save("csv") }, "Download CSV"),
    h("button", { onclick: () => save("xlsx") }, "Download Excel"),
  );
  return {
    element: h(
      "div.results",
      h("section.box.stack", h("div.bar", h("h1", "Results"), summary), tools, stale, body),
    ),
    enter: () => reload(),
    watch: (state, own) => (own ? reload() : (stale.hidden = state.revision <= revision)),
  };
}
