// Events and ambiguous rows, to search, sort, download and tag from.

import { get } from "../api.js";
import { openRow } from "../card.js";
import { clipped, h } from "../dom.js";
import { chance, count, plural, score, timeSpan } from "../format.js";
import { doubtChips, downloadButtons, listTable, sortingHeading } from "../lists.js";
import { searchField, wholeNumbers } from "../search_field.js";
import { session } from "../session.js";
import { undoButton } from "../verdicts.js";
import { empty, load, novelChip, openingRow, pager, staleNotice, tagChip, textCells } from "../widgets.js";

const KINDS = {
  all: "Events, novel and in doubt",
  events: "Events",
  novel: "Novel",
  ambiguous: "In doubt",
  unread: "Not yet tagged",
  policy: "Decided by the policy",
  episodes: "Episodes",
};

/** `showEpisode(episode)` leads to its incident. */
export function resultsView(showEpisode) {
  const selection = { search: "", kind: "all", sort: "", descending: false };
  const body = h("div.stack");
  const summary = h("span.soft");
  const stale = staleNotice(() => reload());
  let page = 0;
  let revision = Infinity;
  let listed;

  function select(change) {
    Object.assign(selection, change);
    reload(0);
  }

  function reload(to = page) {
    [page, revision, stale.hidden] = [to, Infinity, true];
    const now = JSON.stringify([selection, page]);
    const keepScroll = now === listed;
    listed = now;
    const draw = async () => {
      const found = await get("results", { ...selection, page });
      ({ page, revision } = found);
      summary.textContent = inWords(found.counts);
      kinds.at(-1).hidden = kinds.at(-1).disabled = found.counts.episodes === null;
      const tableOf = selection.kind === "episodes" ? episodesTable : resultsTable;
      return [
        !found.trained &&
          h(
            "p.notice",
            "No event has been tagged yet, so the model cannot tell events apart. " +
              "These are the novel and the unusual rows, and they have no label.",
          ),
        found.total
          ? [h("div.scroll", tableOf(found)), pager(found, reload)]
          : empty("No rows here", "No event, novel or doubtful row fits this search and choice.", wholeNumbers(selection.search)),
      ];
    };
    return load(body, draw, { keepScroll });
  }

  const heading = (text, column, numeric = false) =>
    sortingHeading(text, column, numeric, [selection.sort, selection.descending], (sort, descending) =>
      select({ sort, descending }),
    );

  function resultsTable({ id_column, columns, rows }) {
    const headings = [
      heading("Row", id_column),
      heading("Label", "label"),
      heading("Decided by", "decided_by"),
      heading("Probability", "probability", true),
      heading("Novelty", "novelty", true),
      ...columns.map((name) => heading(name, name)),
    ];
    const line = (row) =>
      openingRow(
        row.id,
        (id) => openRow(id, "g"),
        h("td", row.label && tagChip(row.label), " ", doubtChips(row)),
        h("td.soft", row.decided_by, row.along && ", in a stretch"),
        h("td.number", row.probability !== null && chance(row.probability)),
        h("td.number", score(row.novelty)),
        textCells(row.context),
      );
    return listTable(headings, rows, line, ({ reason }) => reason);
  }

  function episodesTable({ rows }) {
    const named = "entity" in rows[0];
    const plots = session.has_lines ? "Its account" : "Its plots";
    const headings = [
      heading("Peak row", "peak_id"),
      ...(named ? [heading("Entity", "entity")] : []),
      heading("Time", "start"),
      heading("Rows", "rows", true),
      heading("Label", "label"),
      heading("Peak", "peak", true),
      h("th", "Incident"),
    ];
    const line = (episode) =>
      openingRow(
        episode.peak_id,
        openRow,
        named && clipped("td", episode.entity),
        h("td", timeSpan(...episode.span)),
        h("td.number", count(episode.rows)),
        h("td", episode.label ? tagChip(episode.label) : novelChip()),
        h("td.number", episode.peak !== null && chance(episode.peak)),
        h("td", h("button.link", { onclick: (event) => (event.stopPropagation(), showEpisode(episode)) }, plots)),
      );
    return listTable(headings, rows, line, ({ reason }) => reason);
  }

  const search = searchField("Search", (words) => select({ search: words }), {
    placeholder: "Search values, times, reasons, notes",
  });
  const kinds = Object.entries(KINDS).map(([value, text]) => h("option", { value }, text));
  function selectKind(kind) {
    const otherColumns = [kind, selection.kind].includes("episodes");
    select({ kind, ...(otherColumns && { sort: "", descending: false }) });
  }
  const tools = h(
    "div.bar",
    search.element,
    h("select", { "aria-label": "Rows to show", "data-few": true, onchange: ({ target }) => selectKind(target.value) }, kinds),
    downloadButtons("download", () => selection, search, "results"),
  );
  return {
    element: h(
      "div.listing.results",
      h("section.box.stack", h("div.bar", h("h1", "Results"), summary, undoButton()), tools, stale, body),
    ),
    enter: () => reload(),
    watch: (state, own) => (own ? reload() : (stale.hidden = state.revision <= revision)),
  };
}

function inWords({ events, ambiguous, ambiguous_events, novel, novel_events }) {
  const newOnes = novel_events ? ` and ${count(novel_events)} novel` : "";
  const others = novel > novel_events ? `${plural(novel - novel_events, "other row")} novel; ` : "";
  return (
    `${plural(events, "row")} labelled as events, ${count(ambiguous_events)} of them in doubt${newOnes}; ` +
    `${others}${plural(ambiguous - ambiguous_events, "other row")} in doubt`
  );
}
