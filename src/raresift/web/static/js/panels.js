// What a card can show below its heading. A new panel is one more entry in `panelsOf`.

import { firedKinds } from "./alert_card.js";
import { alertLines } from "./alert_lines.js";
import { get } from "./api.js";
import { chart, expandable, fill, h, table } from "./dom.js";
import { DECIDERS, capital, chance, count, percent, score } from "./format.js";
import { columnButton } from "./policy_dialog.js";
import { searchField } from "./search_field.js";
import { detectorNoun, session, subscribe } from "./session.js";
import { load, openingRow, pager, tagChip, textCells, verdictChip } from "./widgets.js";

const FINDINGS_SHOWN = 12;
const VALUES_SHOWN = 300;

const isSeries = () => detectorNoun() === "sensor";

// Whether a reading left its band is the model's own judgement, so an audit's card leaves that to its reader.
const hidesFiring = (card) => card.blind && isSeries();

function firstPanelName(card) {
  if (hidesFiring(card)) return "Readings";
  const listed = card.kinds ?? card.findings.filter(({ fired }) => fired);
  return `${isSeries() ? "Unusual" : "Fired"} (${count(listed.length)})`;
}

/** Each has a `key`, a `name` and `draw(card, open)`, which may be async. */
export function panelsOf(card) {
  return [
    { key: "f", name: firstPanelName(card), draw: card.kinds ? firedKinds : fired },
    { key: "d", name: `All ${detectorNoun()}s`, draw: allDetectors },
    card.twins > 0 && { key: "t", name: `Same values (${count(card.twins)})`, draw: twins },
    session.has_lines && { key: "l", name: "Alert lines", draw: alertLines },
    !card.blind && { key: "g", name: "Model's guess", draw: guess },
  ].filter(Boolean);
}

/** `brief` keeps only the strongest change and how rare this very value is. */
function findingsTable(card, findings, largest, brief = false) {
  const changed = findings.some(({ changes }) => changes?.length);
  const rated = findings.some(({ rarity }) => rarity);
  const weight = (novelty) =>
    h("span.weight", { title: score(novelty), style: { width: `${(100 * novelty) / largest}%` } });
  const rows = findings.map(({ detector, value, usual, has_band, fired, changes = [], rarity, brief_rarity, novelty }) =>
    h(
      fired || hidesFiring(card) ? "tr.fired" : "tr",
      h("td.name", expandable(detector), columnButton(card, detector)),
      h("td.value", expandable(value)),
      h("td.usual.soft", { title: usual }, usual, isSeries() && !has_band && " in all rows"),
      changed && h("td.change", { title: changes.join("; ") }, brief ? changes[0] : changes.join("; ")),
      rated && h("td.rarity.soft", { title: rarity }, brief ? brief_rarity : rarity),
      largest > 0 && h("td.novelty", novelty > 0 && weight(novelty)),
    ),
  );
  const headings = [
    capital(detectorNoun()),
    "Value",
    isSeries() ? "Expected" : "Usual",
    changed && "Change",
    rated && "How rare",
    largest > 0 && "Novelty",
  ];
  const firstChange = findings.findIndex(({ fired }) => fired === false);
  if (brief && firstChange >= 0 && !hidesFiring(card))
    rows.splice(firstChange, 0, h("tr", h("th", { colspan: 6 }, "Within their ranges")));
  return table(`table.findings.${brief ? "brief" : ""}`, headings.filter(Boolean), rows);
}

const largestNovelty = (findings) => findings.reduce((most, { novelty }) => Math.max(most, novelty ?? 0), 0);

function fired(card) {
  const { findings, summaries } = card;
  const more = findings.length - FINDINGS_SHOWN;
  const together = summaries.filter(({ stands_out }) => stands_out).map(({ value, brief_rarity }) => `${value} (${brief_rarity})`);
  return [
    findings.length
      ? findingsTable(card, findings.slice(0, FINDINGS_SHOWN), largestNovelty(findings), true)
      : h("div.stack", h("p.soft", "No value in this row is unusual.")),
    more > 0 && h("p.soft.small.after", `And ${count(more)} more, under All ${detectorNoun()}s.`),
    together.length > 0 && !card.blind && h("p.soft.small.after", `Over the last few rows: ${together.join("; ")}.`),
  ];
}

async function allDetectors(card) {
  const { id, blind } = card;
  const values = await get("values", { id });
  const list = h("div");
  function listed(found) {
    const more = found.length - VALUES_SHOWN;
    if (!found.length) return h("p.soft", `No ${detectorNoun()} has those words.`);
    return [
      findingsTable(card, found.slice(0, VALUES_SHOWN), blind ? 0 : largestNovelty(values)),
      more > 0 && h("p.soft", `${count(more)} more. Search to find them.`),
    ];
  }
  const search = searchField(`Find a ${detectorNoun()}`, (search) =>
    load(list, async () => listed(await get("values", { id, search }))),
  );
  return h("div.stack", values.length > 12 && search.element, fill(list, listed(values)));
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
        h("p.soft", "These rows have the same values. Open one to give it a tag of its own."),
        table("table", ["Row", ...found.columns, "Own tag"], rows),
        pager(found, turnTo),
      ];
    });
  }
  await turnTo(0);
  return list;
}

async function guess({ id, is_aside }) {
  const row = await get("explanation", { id });
  const side = row.novelty < row.threshold ? "under" : "at or above";
  return h(
    "div.stack",
    h(
      "p",
      row.label ? ["Labelled ", tagChip(row.label), ` by ${DECIDERS[row.decided_by]}. `] : "No label yet. ",
      row.ambiguous && "It is in doubt, and worth a look. ",
      row.chart
        ? [
            "The model puts the chance of an event at ",
            h("b", chance(row.probability)),
            `. It flags a row from ${percent(row.level)}.`,
          ]
        : is_aside
          ? "The policy sets this row aside, so the model does not judge it."
          : "The model cannot judge rows until you have tagged an event.",
    ),
    row.chart && chart(row.chart, `How the evidence adds up: ${row.reason}`),
    h(
      "p.soft",
      `Its novelty is ${score(row.novelty)}`,
      row.threshold > 0 ? `, ${side} the threshold of ${score(row.threshold)}.` : ".",
    ),
  );
}
