// Every row: to search, filter, sort, tag and download.

import { ROWS_WITH } from "../alert_card.js";
import { get, post } from "../api.js";
import { MORE_LIKE, openRow } from "../card.js";
import { clipped, fill, h } from "../dom.js";
import { columnOptions, exploreFilters } from "../explore_filters.js";
import { chance, count, percent, plural, score } from "../format.js";
import { doubtChips, downloadButtons, listTable, sortingHeading } from "../lists.js";
import { exploring } from "../memory.js";
import { policyChip } from "../policy_line.js";
import { searchField, wholeNumbers } from "../search_field.js";
import { session } from "../session.js";
import { undoButton } from "../verdicts.js";
import { empty, load, openingRow, pager, tagChip, verdictChip } from "../widgets.js";

// A larger project is scored again only when the reader asks, since that takes seconds.
const RESCORED_UNASKED_UP_TO = 100_000;

export function exploreView() {
  const kept = exploring.get() ?? {};
  const asked = { search: "", like: null, sort: "", descending: false, ...kept.asked };
  const query = () => ({ ...asked, filters: filters.filters() });
  const filters = exploreFilters(() => reload(0), kept.filters);
  const search = searchField("Search", (words) => ask({ search: words }), {
    placeholder: "Search values, times, reasons, notes",
    onfocus: () => get("explore/ready").catch(() => {}),
  });
  search.input.value = asked.search;
  const body = h("div.stack");
  const summary = h("span.soft", { role: "note" });
  const alike = h("button.filter", { hidden: true, onclick: () => ask({ like: null, sort: "" }) });
  const stale = h(
    "span.soft.small.push",
    { hidden: true },
    "Labels and scores are from before the latest tags. ",
    h("button.link", { onclick: () => reload(page, true) }, "Score again"),
  );
  const sorter = h("select", {
    "aria-label": "Sort by",
    onchange: () => ask({ sort: sorter.value, descending: false }),
  });
  let page = kept.page ?? 0;
  let scoredAt = Infinity;
  let drawnAt, offeredFor, listed;

  function ask(change) {
    Object.assign(asked, change);
    reload(0);
  }

  function reload(to = page, rescore = false) {
    const { edition, revision } = session.state;
    const now = JSON.stringify([query(), to]);
    const keepScroll = now === listed;
    [page, drawnAt, listed] = [to, revision, now];
    exploring.set({ asked, page, filters: filters.state() });
    fill(alike, h("span.clip", `like row ${asked.like}`), "×").hidden = asked.like === null;
    const draw = async () => {
      if (offeredFor !== edition) offer(await get("explore/choices"), edition);
      const found = await post("explore/rows", { ...query(), page, rescore });
      if (now !== listed) return null;
      [page, scoredAt, sorter.value] = [found.page, found.revision, asked.sort];
      stale.hidden = session.state.revision <= scoredAt;
      const all = plural(found.all, "row");
      summary.textContent = found.total === found.all ? `All ${all}` : `${count(found.total)} of ${all}`;
      return found.total
        ? [
            h(
              "div.scroll",
              rowsTable(found, (sort, descending) => ask({ sort, descending })),
            ),
            pager(found, reload),
          ]
        : empty(
            "No row fits",
            wholeNumbers(asked.search),
            " ",
            h("button.link", { onclick: () => startAnew(null) }, "Show all rows"),
          );
    };
    return load(body, draw, { keepScroll });
  }

  function offer(choices, edition) {
    offeredFor = edition;
    filters.offer(choices);
    const sortable = choices.columns.filter(({ is_sortable }) => is_sortable);
    fill(sorter, h("option", { value: "" }, "Sort by…"), columnOptions(sortable));
  }

  function startAnew(like, { search: words = "", filter } = {}) {
    filters.clear(filter);
    search.input.value = words;
    Object.assign(asked, { search: words, like, sort: "", descending: false });
    if (location.hash === "#explore") reload(0);
    else [page, location.hash] = [0, "#explore"];
  }
  addEventListener(MORE_LIKE, ({ detail }) => startAnew(detail));
  addEventListener(ROWS_WITH, ({ detail }) => startAnew(null, detail));

  return {
    element: h(
      "div.listing.explore",
      h(
        "section.box.stack",
        h("div.bar", h("h1", "Explore"), summary, alike, stale, undoButton()),
        h("div.bar", search.element, sorter, downloadButtons("explore/download", query, search, "rows", true)),
        filters.element,
        body,
      ),
    ),
    enter: () => reload(page, session.state.progress.rows <= RESCORED_UNASKED_UP_TO),
    watch(state, own) {
      stale.hidden = state.revision <= scoredAt;
      if (own && state.revision !== drawnAt) reload();
    },
  };
}

function rowsTable({ id_column, order, columns, rows }, sorted) {
  const heading = (text, column, numeric = false) => sortingHeading(text, column, numeric, order, sorted);
  const isAlike = "likeness" in rows[0];
  const headings = [
    heading("Row", id_column),
    isAlike && heading("Alike", "likeness", true),
    heading("Label", "label"),
    heading("Tag", "tag"),
    heading("Probability", "probability", true),
    heading("Novelty", "novelty", true),
    ...columns.map(({ name, is_number, is_sortable }) =>
      is_sortable ? heading(name, name, is_number) : h("th", name),
    ),
  ].filter(Boolean);

  function cell(text, i) {
    const { name, is_number } = columns[i];
    return is_number ? h("td.number", text) : h("td", clipped(name === "alerts" ? "div.wide" : "div", text));
  }
  const line = (row) =>
    openingRow(
      row.id,
      openRow,
      isAlike && h("td.number", percent(row.likeness)),
      h("td", row.label && tagChip(row.label), " ", doubtChips(row), policyChip(row.policy_action)),
      h("td", verdictChip(row), " ", h("span.soft.small", row.tags.map((t) => t.reviewer).join(", "))),
      h("td.number", row.probability !== null && chance(row.probability)),
      h("td.number", score(row.novelty)),
      row.cells.map(cell),
    );
  const below = ({ reason, tags }) =>
    [...tags.map(({ note }) => note && `“${note}”`), reason].filter(Boolean).join(" · ");
  return listTable(headings, rows, line, below);
}
