// The note and the verdict buttons of one card.

import { OUT_OF_DATE } from "./api.js";
import { h } from "./dom.js";
import { pressedAt } from "./keys.js";
import { drafts } from "./memory.js";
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
 * `saved(tag, stretch, reply)` runs once the tag is committed, and `outdated()` if the card's tags were old.
 * `selected()` gives the stretch that a verdict is to cover, if there is one. `extra` goes at the end.
 * For what is no card, `request(said)` gives the path and body, and `committed(reply)` precedes the new state.
 */
export function verdictBar(card, options) {
  const { saved, outdated, selected, extra, settle = false, glance = GLANCE_MS } = options;
  const { request, committed, unsure = true } = options;
  const own = card.tags.find(({ reviewer }) => reviewer === session.reviewer);
  const stored = (!settle && own?.note) || ""; // a settlement gets the notes of the side that it upholds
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

  function requestFor(said, stretch) {
    if (request) return request(said);
    if (settle) return ["settle", { ...said, seen: card.version }];
    if (!stretch) return ["tag", said];
    // With no new note, each row keeps its own.
    const note = said.note === stored ? null : said.note;
    return ["seq" in stretch ? "earlier-stretch" : "stretch", { ...said, ...stretch, note }];
  }

  function keepDraft() {
    if (note.value === stored) drafts.drop(card.id);
    else drafts.set(note.value, card.id);
    unsaved.hidden = !own || note.value === stored;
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
      const said = { id: card.id, tag, note: note.value, held: card.held };
      const reply = await write(...requestFor(said, stretch), (answer) => {
        committed?.(answer);
        if (note.value !== said.note) return; // more was typed while the verdict was on its way
        drafts.drop(card.id);
        if (stretch) note.value = stored;
      });
      if (stretch) openAfter(GLANCE_MS); // the card stays if its own row was left out
      saved?.(tag, stretch, reply);
    } catch (error) {
      if (error.status === OUT_OF_DATE) await outdated?.();
      toast(`Not saved. ${error.message}`);
    }
    saving = false;
    lock(performance.now() < opensAt);
  }

  function leaveNote(event) {
    const done = event.key === "Enter" && !event.shiftKey;
    if (event.isComposing || (!done && event.key !== "Escape")) return;
    event.preventDefault();
    note.closest(".card, .story").querySelector(".panel").focus();
    const choosing = selected?.() && !("seq" in selected()); // a new stretch has no verdict yet
    if (done && own && !settle && !choosing && note.value !== stored) give(own.tag, event);
  }

  const note = h("textarea", {
    rows: 1,
    maxlength: LONGEST_NOTE,
    "aria-label": "Note",
    placeholder: own && !settle ? "Enter saves the note" : "Saved with your verdict",
    onkeydown: leaveNote,
    oninput: keepDraft,
  });
  note.value = drafts.get(card.id) ?? stored;
  const unsaved = h("span.soft.small", { hidden: !own || note.value === stored }, "unsaved");

  const choices = session.state.classes.map((tag, i) => [tag, i < 9 && `${i + 1}`]);
  if (unsure) choices.push(["unsure", "0"]);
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
      unsaved,
    ),
    extra,
  );
  pauses.set(bar, () => openAfter(GLANCE_MS));
  return bar;
}
