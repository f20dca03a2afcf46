// The card of an alert log: the kinds that fired with their telling values, and what other entities did.

import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { lineButton } from "./policy_dialog.js";

// With more kinds than this, fields share lines and messages are folded, so that more kinds are in view.
const FEW_KINDS = 2;

/** The event that asks Explore for the rows that have a value. */
export const ROWS_WITH = "rows-with";

export function firedKinds({ kinds, unusual, elsewhere, blind, within, is_aside }, open) {
  const told = new Set();
  const quiet = is_aside ? "The policy sets aside all that fired." : "Only kinds that the model does not read fired.";
  const element = (kind, i) => kindElement(kind, kinds[i - 1], blind, told, { ...within, kind: kind.line.kind });
  return [
    h(kinds.length > FEW_KINDS ? "div.crowded" : "div", kinds.map(element)),
    unusual ? h("p.odd.small", unusual) : null,
    !kinds.length && h("p.soft.after", `${quiet} See Alert lines.`),
    elsewhere && elsewhereElement(elsewhere, !blind && open),
  ];
}

function kindElement(kind, above, blind, told, within) {
  const { name, count: alerts, source, severity, rarity, history, is_first, also_on, fields } = kind;
  const repeats = fields.length > 1 && JSON.stringify(fields) === JSON.stringify(above?.fields);
  return h(
    "section.kind",
    h(
      "div.about",
      h("h2", name),
      !blind && lineButton(kind.line, name, within),
      h("b", plural(alerts, "alert")),
      source ? h("span.chip", `from ${source}`) : null,
      severity ? h("span.chip", `severity ${severity}`) : null,
      h(is_first ? "span.first" : "span.soft", history),
      h("span.soft", rarity),
      also_on > 0 && h("span.soft", `also on ${plural(also_on, "other")} at that time`),
    ),
    repeats
      ? h("p.soft.small", "The same values as the kind above.")
      : fields.length > 0 && h("dl.fields", fields.map((field) => fieldElement(field, blind, told, within))),
  );
}

/** A click on a value lists the rows that have it, unless the card is an audit's or text was being selected. */
function valueElement({ text, lines, history, is_marked, query, line }, isOneOfMany, blind, within) {
  function onclick(event) {
    event.preventDefault();
    if (event.detail && !getSelection().isCollapsed) return;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    dispatchEvent(new CustomEvent(ROWS_WITH, { detail: query }));
  }
  const link = { href: "#explore", draggable: "false", title: "List the rows that have it", onclick };
  return h(
    "span.value",
    blind ? h("bdi", text) : h("a", link, h("bdi", text)),
    isOneOfMany && h("span.soft", ` (${count(lines)})`),
    !blind && lineButton(line, text, within),
    history ? [" ", h(is_marked ? "span.history.first" : "span.history.soft", history)] : null,
  );
}

/** A value that stands under several kinds has its history once. `told` gathers those that had it. */
export function fieldElement({ name, values, distinct, is_message }, blind, told, within) {
  const listed = values.map((value) => {
    const key = JSON.stringify([name, value.text, value.history]);
    const history = told.has(key) ? "" : value.history;
    told.add(key);
    return [valueElement({ ...value, history }, distinct > 1, blind, within), " "];
  });
  const more = distinct - values.length;
  const cell = h("dd", listed, more > 0 && h("span.soft", `and ${count(more)} more`));
  // The focus unfolds a message, so a click or Tab does.
  return h(is_message ? "div.message" : "div", { tabindex: is_message && 0 }, h("dt", name), " ", cell);
}

/** An audit's card opens no other row, since that would show the model's guess. */
function elsewhereElement({ headline, entities, others }, open) {
  const named = ({ entity, id }) => (open ? h("button.link", { onclick: () => open(id) }, entity) : entity);
  return h(
    "section.elsewhere",
    { "aria-label": "Other entities" },
    h("h3", headline, others.length < entities && `. These ${others.length} had the rarest kinds`),
    h(
      "dl.fields",
      others.map((other) => [h("dt", named(other)), h("dd", other.kinds)]),
    ),
  );
}
