// What an audit can prove, to know before any card is read.

import { get } from "./api.js";
import { h, table } from "./dom.js";
import { count, duration, percent, plural } from "./format.js";
import { session } from "./session.js";
import { load } from "./widgets.js";

const USUAL_CARDS = 50;
const MOST = 1e9;

export function planner() {
  const outcome = h("div.stack");
  const field = (min, value) =>
    h("input", {
      type: "number",
      min,
      value,
      max: MOST,
      onchange: () => reload(),
      onkeydown: ({ key, target }) => key === "Enter" && target.blur(),
    });
  const cards = field(1, USUAL_CARDS);
  const wanted = field(0);

  const reload = () =>
    load(outcome, async () => {
      for (const [field, name] of [
        [cards, "the cards"],
        [wanted, "the bound"],
      ])
        if (!field.validity.valid)
          throw new Error(`For ${name}, give a whole number from ${field.min} to ${count(MOST)}.`);
      cards.value ||= USUAL_CARDS;
      const asked = { cards: cards.valueAsNumber, ...(wanted.value && { wanted: wanted.valueAsNumber }) };
      const plan = await get("audit/plan", { reviewer: session.reviewer, ...asked });
      wanted.value ||= plan.wanted;
      return plan.dismissed ? inWords(plan, asked.cards) : h("p.soft", "No row is dismissed unread.");
    });

  const element = h(
    "section.box.stack.planner",
    h("h2", "What an audit can prove"),
    h("label.setting", "Cards that you have time for", cards),
    h("label.setting", "Wanted bound: events missed at most", wanted),
    outcome,
  );
  return { element, reload };
}

function inWords({ dismissed, answered, found, wanted, needed, bounds, pace }, asked) {
  const time = (cards) => duration(cards * pace.seconds);
  const number = (cell) => (text) => h(`${cell}.number`, text);
  const line = ({ cards, missed }) =>
    h(
      cards === needed || cards === Math.min(asked, bounds.at(-1).cards) ? "tr.asked" : "tr",
      [count(cards), time(cards), count(missed), percent(missed / dismissed)].map(number("td")),
    );
  const headings = [answered ? "More cards" : "Cards", "Time", "Missed at most", "Of the dismissed rows"];
  const seconds = `${Number(pace.seconds.toPrecision(2))} s a card`;
  return [
    h(
      "p.finding",
      needed
        ? [
            `A bound of ${count(wanted)} needs `,
            h("b", plural(needed, answered ? "more card" : "card")),
            `, about ${time(needed)}.`,
          ]
        : `A bound of ${count(wanted)} needs no more cards.`,
    ),
    table("table", headings.map(number("th")), bounds.map(line)),
    h(
      "p.soft.small",
      answered > 0 && `So far: ${plural(answered, "answer")}, ${count(found)} of them events or unsure. `,
      `This is the best case for ${plural(dismissed, "dismissed row")}: `,
      `no ${answered ? "further " : ""}card is an event or unsure. `,
      pace.measured ? `Times are at your pace of ${seconds}.` : `Times assume ${seconds}.`,
    ),
  ];
}
