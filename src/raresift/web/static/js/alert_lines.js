// The lines behind a row of an alert log, a page at a time.

import { get } from "./api.js";
import { fill, h, table } from "./dom.js";
import { count, plural } from "./format.js";
import { policyChip } from "./policy_line.js";
import { searchField } from "./search_field.js";
import { load, pager } from "./widgets.js";

export async function alertLines({ id, blind }) {
  // An audit's card does not tell how its row was labelled.
  const read = (query) => get("lines", query).then((found) => (blind ? { ...found, actions: [] } : found));
  const first = await read({ id });
  const list = h("div.stack");

  function turnTo(page) {
    const kind = kinds.selectedIndex > 0 && { kind: first.kinds[kinds.selectedIndex - 1][0] };
    load(list, async () => pageOf(await read({ id, page, find: search.input.value, ...kind }), turnTo));
  }

  const kinds = h(
    "select",
    { "aria-label": "Kind of alert", "data-few": true, onchange: () => turnTo(0) },
    h("option", `Every kind (${count(first.all)})`),
    first.kinds.map(([name, lines]) => h("option", `${name} (${count(lines)})`)),
  );
  const search = searchField("Find in these lines", () => turnTo(0));
  return h("div.stack.lines", h("div.bar", kinds, search.element), fill(list, pageOf(first, turnTo)));
}

function pageOf(found, turnTo) {
  const { total, per_page, columns, rows, actions } = found;
  if (!total) return h("p.soft", "No line has those words.");
  const runs = [];
  for (const [place, row] of rows.entries()) {
    if (runs.at(-1)?.row.every((value, i) => value === row[i])) runs.at(-1).times++;
    else runs.push({ row, action: actions[place], times: 1 });
  }
  const bar = pager(found, turnTo);
  if (total > per_page) bar.prepend(h("span.soft.small", "Each page has the next lines of every kind."));
  const lines = runs.map(({ row, action, times }) => lineElement(columns, row, action, times));
  return [bar, h("div.wide", table("table.small", columns, lines))];
}

/** A click shows the whole line below it. */
function lineElement(columns, [time, ...rest], action, times) {
  const fields = rest.map((value, i) => (value ? [h("dt", columns[i + 1]), h("dd", value)] : null));
  const whole = h("tr", h("td", { colspan: columns.length }, h("dl.fields", fields)));
  const opener = h("button.link", { "aria-expanded": false }, time);
  function toggle() {
    if (whole.isConnected) whole.remove();
    else line.after(whole);
    opener.ariaExpanded = whole.isConnected;
  }
  const line = h(
    "tr.opens",
    { onclick: toggle },
    h("td.when", opener, times > 1 && h("span.soft", ` ${plural(times, "time")}`), " ", policyChip(action)),
    rest.map((value) => h("td.clip", { title: value }, value)),
  );
  return line;
}
