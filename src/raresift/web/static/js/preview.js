// A change of settings is saved only after its effect on the labels has been shown.

import { OUT_OF_DATE, post } from "./api.js";
import { fill, h, table } from "./dom.js";
import { count, plural } from "./format.js";
import { toast } from "./messages.js";
import { write } from "./session.js";
import { load } from "./widgets.js";

const OUTCOMES = {
  events: "Rows labelled as events",
  ambiguous: "Rows in doubt, events among them",
  set_aside: "Rows under the threshold",
  tagged_events_under: "Tagged events under it",
  cards: "Unread cards",
};

/** `show(changes)` fills `outcome` and lets `saveButton` save those changes. `clear()` takes both back. */
export function previewing(saveLabel, saved) {
  const outcome = h("div.stack");
  const saveButton = h("button.primary", { type: "button", disabled: true, onclick: save }, saveLabel);
  let asked = null;

  function clear() {
    [asked, saveButton.disabled] = [null, true];
    fill(outcome);
  }

  async function show(changes) {
    clear();
    const mine = (asked = { changes: JSON.parse(JSON.stringify(changes)) });
    await load(outcome, async () => {
      const found = await post("preview", mine.changes);
      if (asked !== mine) return null;
      [mine.basis, saveButton.disabled] = [found.basis, false];
      return comparison(found);
    });
    outcome.scrollIntoView({ block: "nearest" });
  }

  async function save() {
    const mine = asked;
    saveButton.disabled = true;
    try {
      await write("tune", mine);
    } catch (error) {
      const outdated = error.status === OUT_OF_DATE;
      toast(`Not saved. ${error.message}${outdated ? " Here is a new one." : ""}`);
      if (asked !== mine) return;
      if (outdated) show(mine.changes);
      else saveButton.disabled = false;
      return;
    }
    clear();
    saved();
  }

  return { outcome, saveButton, show, clear };
}

function comparison({ before, after, relabelled, no_longer_events, newly_events }) {
  const rows = Object.entries(OUTCOMES).map(([key, name]) =>
    h(
      "tr",
      h("td", name),
      h("td.number.soft", count(before[key])),
      h("td.number", h(before[key] === after[key] ? "span.soft" : "b", count(after[key]))),
    ),
  );
  const headings = [
    `${plural(relabelled, "label")} would change`,
    h("th.number", "Now"),
    h("th.number", "After"),
  ];
  return [
    h(
      no_longer_events || newly_events ? "p.notice" : "p.soft",
      `${plural(no_longer_events, "row")} would lose the label of an event, `,
      `and ${count(newly_events)} would gain it.`,
    ),
    table("table.outcome.small", headings, rows),
  ];
}
