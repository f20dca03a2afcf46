// What a card can show below its heading. A new panel is one more entry in `panelsOf`.

import { get } from "./api.js";
import { chart, fill, h, table } from "./dom.js";
import { DECIDERS, chance, count, percent, plural, score } from "./format.js";
import { session, subscribe } from "./session.js";
import { load, openingRow, pager, tagChip, textCells, verdictChip } from "./widgets.js";

const FINDINGS_SHOWN = 12;
const VALUES_SHOWN = 300;

/** Each has a `key`, a `name` and `draw(card, open)`, which may be async. */
export function panelsOf(card) {
  return [
    { key: "f", name: `Fired (${count(card.findings.length)})`, draw: fired },
    { key: "d", name: "All detectors", draw: allDetectors },
    card.twins > 0 && { key: "t", name: `Twins (${count(card.twins)})`, draw: twins },
    session.has_lines && { key: "l", name: "Alert lines", draw: lines },
    { key: "g", name: "Model's guess", draw: guess },
  ].filter(Boolean);
}

/** `brief` keeps only how rare this very value is, which fits one line. */
function findingsTable(findings, largest, brief = false) {
  const rows = findings.map(({ detector, value, usual, rarity, novelty }) =>
    h(
      novelty ? "tr.fired" : "tr",
      h("td", detector),
      h("td", value),
      h("td.soft", { title: usual }, usual),
      h("td.soft", { title: rarity }, brief ? rarity.split("; ").at(-1) : rarity),
      h(
        "td",
        novelty &&
          h("span.weight", { title: score(novelty), style: { width: `${(100 * novelty) / largest}%` } }),
      ),
    ),
  );
  return table("table.findings", ["Detector", "Value", "Usual", "How rare", "Novelty"], rows);
}

function fired({ findings }) {
  if (!findings.length)
    return h("div.stack", h("p.soft", "No detector fired: nothing in this row is unusual."));
  const more = findings.length - FINDINGS_SHOWN;
  return [
    findingsTable(findings.slice(0, FINDINGS_SHOWN), findings[0].novelty, true),
    more > 0 && h("p.soft.small", `And ${count(more)} weaker, under All detectors.`),
  ];
}

async function allDetectors({ id }) {
  const values = await get("values", { id });
  const list = h("div");
  function show(words) {
    const found = values.filter(({ detector }) =>
      detector.toLowerCase().includes(words.trim().toLowerCase()),
    );
    const more = found.length - VALUES_SHOWN;
    fill(
      list,
      findingsTable(found.slice(0, VALUES_SHOWN), values[0].novelty),
      more > 0 && h("p.soft", `${count(more)} more. Search to find them.`),
    );
  }
  show("");
  const search = h("input", {
    type: "search",
    placeholder: "Find a detector",
    "aria-label": "Find a detector",
    oninput: () => show(search.value),
    onkeydown: ({ key }) => key === "Enter" && search.closest(".panel").focus(),
  });
  return h("div.stack", values.length > 12 && search, list);
}

const twinLists = new WeakMap();
subscribe(
  (state, own) => own && document.querySelectorAll(".twins").forEach((list) => twinLists.get(list)()),
);

async function twins({ id }, open) {
  const list = h("div.stack.twins");
  async function turnTo(page) {
    twinLists.set(list, () => turnTo(page));
    await load(list, async () => {
      const found = await get("twins", { id, page });
      const rows = found.rows.map((row) =>
        openingRow(row.id, open, textCells(row.context), h("td", verdictChip(row))),
      );
      return [
        h("p.soft", "These rows have the same detector values. Open one to give it a tag of its own."),
        table("table", ["Row", ...found.columns, "Own tag"], rows),
        pager(found, turnTo),
      ];
    });
  }
  await turnTo(0);
  return list;
}

async function lines({ id }) {
  const { total, columns, rows } = await get("lines", { id });
  const shown =
    rows.length < total ? `The first ${rows.length} of ${count(total)} lines.` : `${plural(total, "line")}.`;
  const runs = [];
  for (const row of rows) {
    if (runs.at(-1)?.row.every((value, i) => value === row[i])) runs.at(-1).times++;
    else runs.push({ row, times: 1 });
  }
  const line = ({ row, times }) =>
    h(
      "tr",
      row.map((value) => h("td.whole", value)),
      h("td.number.soft", times > 1 && `${times} times`),
    );
  return h("div.stack", h("p.soft", shown), table("table.small", [...columns, ""], runs.map(line)));
}

async function guess({ id }) {
  const row = await get("explanation", { id });
  const side = row.novelty < row.threshold ? "under" : "at or above";
  return h(
    "div.stack",
    h(
      "p",
      row.label ? ["Labelled ", tagChip(row.label), ` by ${DECIDERS[row.decided_by]}. `] : "No label yet. ",
      row.ambiguous && "The row is ambiguous. ",
      row.chart
        ? [
            "The network puts the chance of an event at ",
            h("b", chance(row.probability)),
            `; the level is ${percent(row.level)}.`,
          ]
        : "There is no network until an event has been tagged.",
    ),
    row.chart && chart(row.chart, `How the evidence adds up: ${row.reason}`),
    h("p.soft", `Its novelty is ${score(row.novelty)}, ${side} the threshold of ${score(row.threshold)}.`),
  );
}
