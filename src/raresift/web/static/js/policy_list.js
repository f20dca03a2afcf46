// The policy in Tune: its lines with their hits, and its latest changes.

import { get } from "./api.js";
import { h, table } from "./dom.js";
import { count, plural, who } from "./format.js";
import { searchField } from "./search_field.js";
import { editLine, removeLine, takeBack } from "./policy_dialog.js";
import { CELLS, actionChip, conditions } from "./policy_line.js";
import { load, pager } from "./widgets.js";

const moment = (instant) => instant.replace(/T(\d\d:\d\d).*/, " $1 UTC");

export function policyList() {
  const query = { search: "", page: 0 };
  const body = h("div.stack");
  const summary = h("span.soft");
  const search = searchField("Search the policy", (words) => reload({ search: words, page: 0 }));
  search.element.hidden = true;
  let showsChanges = false;

  function reload(change) {
    const asked = JSON.stringify(Object.assign(query, change));
    return load(body, async () => {
      const found = await get("policy", query);
      if (asked !== JSON.stringify(query)) return null;
      query.page = found.page;
      search.element.hidden = !found.all && !query.search;
      summary.textContent = found.all
        ? plural(found.all, "line")
        : "No lines yet. A line says what is always an event, or never one.";
      return [
        found.total > 0 && [linesTable(found), found.total > found.per_page && pager(found, (page) => reload({ page }))],
        found.all > 0 && !found.total && h("p.soft", "No line has those words."),
        found.changes.length > 0 &&
          h(
            "details",
            { open: showsChanges || !found.all, ontoggle: ({ target }) => (showsChanges = target.open) },
            h("summary", "Latest changes"),
            h("ul.changes.small", found.changes.map(changeElement)),
          ),
      ];
    });
  }

  const add = h("button.push", { "data-key": "p", onclick: () => editLine({}) }, "Add a line ", h("kbd", "P"));
  return {
    element: h(
      "section.box.stack.policy-list",
      { "aria-label": "Policy" },
      h("div.bar", h("h2", "Policy"), summary, search.element, add),
      body,
    ),
    reload,
  };
}

function linesTable({ lines, unit }) {
  function row(line) {
    const cells = Object.fromEntries(["action", ...CELLS, "note"].map((name) => [name, line[name]]));
    return h(
      line.has_ended ? "tr.ended" : "tr",
      h("td", actionChip(line.action)),
      h("td.matches", conditions(line), line.has_ended && h("span.chip.doubt", "ended")),
      h("td.remark", h("bdi", line.note)),
      h("td.number", count(line.hits), h("span.unit.soft", ` ${unit}s`)),
      h("td.soft.small", [line.by, moment(line.at)].filter(Boolean).join(", ")),
      h(
        "td.number",
        h("button.link", { "data-stop": `${line.line}`, onclick: () => editLine(cells, { replaces: cells }) }, "Edit"),
        " · ",
        h("button.link", { onclick: () => removeLine(cells) }, "Remove"),
      ),
    );
  }
  const hits = h("th.number", { title: `The stored ${unit}s that it matches` }, "Hits");
  return table("table", ["Action", "Matches", "Note", hits, "Added", ""], lines.map(row));
}

function changeElement({ number, by, at, added, removed }) {
  const told = (verb, { lines, first }) =>
    lines > 0 && [` ${verb} `, lines > 1 ? plural(lines, "line") : [actionChip(first.action), " ", conditions(first)]];
  return h(
    "li",
    h("span.soft", `${moment(at)} `),
    who(by),
    told("removed", removed),
    removed.lines > 0 && added.lines > 0 && " and",
    told("added", added),
    " ",
    h("button.link", { onclick: () => takeBack(number) }, "Take back"),
  );
}
