// The note and the verdict buttons of one card.

import { h } from "./dom.js";
import { pressedAt } from "./keys.js";
import { toast } from "./messages.js";
import { session, write } from "./session.js";
import { toneOf } from "./widgets.js";

// Nobody reads a card in less. A press before then was meant for the card before.
const GLANCE_MS = 200;
const LONGEST_NOTE = 10_000;

const pauses = new WeakMap();

/** For when a dialog closes: the card beneath must not catch a second press that was meant for it. */
export function pauseVerdicts() {
  for (const bar of document.querySelectorAll(".verdicts")) pauses.get(bar)();
}

/**
 * `saved(tag, stretch)` runs once the tag is committed. `extra` goes at the end of the bar.
 * `selected()` gives the stretch that a verdict is to cover, if there is one.
 */
export function verdictBar(card, options) {
  const { saved, selected, extra, note: draft, settle = false, glance = GLANCE_MS } = options;
  const own = card.tags.find(({ reviewer }) => reviewer === session.reviewer);
  let opensAt = Infinity;
  let opening;
  let saving = false;

  const lock = (locked) => buttons.forEach((button) => (button.ariaDisabled = locked));

  function openAfter(milliseconds) {
    opensAt = performance.now() + milliseconds;
    lock(true);
    clearTimeout(opening);
    opening = setTimeout(() => lock(false), milliseconds + 5);
  }

  async function give(tag, event) {
    if (saving) return;
    if (pressedAt(event) < opensAt) {
      openAfter(GLANCE_MS); // so that a run of presses tags nothing, however long it lasts
      return toast("That was too quick for this card, so it was not tagged.");
    }
    saving = true;
    lock(true);
    try {
      const stretch = selected?.();
      if (stretch) {
        const { first, last } = stretch;
        await write("stretch", { card: card.id, first, last, tag, note: note.value || null });
        openAfter(GLANCE_MS); // the card stays if its own row was left out
      } else await write("tag", { id: card.id, tag, note: note.value, settle });
      saved?.(tag, stretch);
    } catch (error) {
      toast(`Not saved. ${error.message}`);
    }
    saving = false;
    lock(performance.now() < opensAt);
  }

  function leaveNote(event) {
    const done = event.key === "Enter" && !event.shiftKey;
    if (event.isComposing || (!done && event.key !== "Escape")) return;
    event.preventDefault();
    note.closest(".card").querySelector(".panel").focus();
    if (done && own && !settle && !selected?.() && note.value !== own.note) give(own.tag, event);
  }

  const note = h("textarea", {
    rows: 1,
    maxlength: LONGEST_NOTE,
    "aria-label": "Note",
    placeholder: own && !settle ? "Enter saves the note" : "Saved with your verdict",
    onkeydown: leaveNote,
  });
  note.value = draft ?? own?.note ?? "";

  const choices = [...session.state.classes.map((tag, i) => [tag, i < 9 && `${i + 1}`]), ["unsure", "0"]];
  const buttons = choices.map(([tag, key]) =>
    h(
      `button.verdict.${toneOf(tag)}`,
      {
        "data-key": key,
        "aria-disabled": true,
        "aria-pressed": own && own.tag === tag,
        onclick: (e) => give(tag, e),
      },
      key && h("kbd", key),
      " ",
      tag,
    ),
  );
  // The wait starts when the card is painted, which in a hidden tab is not until it is shown.
  requestAnimationFrame(() => openAfter(glance));

  const bar = h(
    `footer.verdicts.${choices.length > 6 ? "many" : ""}`,
    h("div.bar", buttons),
    h(
      "div.note",
      h("button.quiet", { "data-key": "n", onclick: () => note.focus() }, "Note ", h("kbd", "N")),
      note,
    ),
    extra,
  );
  pauses.set(bar, () => openAfter(GLANCE_MS));
  return bar;
}
