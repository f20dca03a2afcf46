// The review: one card at a time.

import { cardElement } from "../card.js";
import { afterPaint, h } from "../dom.js";
import { plural } from "../format.js";
import { toast } from "../messages.js";
import { session, write } from "../session.js";
import { sidebar } from "../sidebar.js";
import { pauseVerdicts } from "../verdicts.js";
import { empty } from "../widgets.js";

// A card that changes unasked needs longer to be noticed.
const SURPRISE_MS = 1200;

export function reviewView() {
  const side = sidebar();
  const element = h("div.review", h("div.box"), side.element);
  let shown = {};

  const undoButton = () => h("button.quiet.push", { "data-key": "u", onclick: undo }, "Undo ", h("kbd", "U"));

  async function undo() {
    try {
      const { undone } = await write("undo", {});
      if (!undone) toast("You have no tag to take back.");
      else if (undone.restored) toast(`Row ${undone.id} is ${undone.restored} again.`);
      else toast(`Took back your tag on row ${undone.id}.`);
    } catch (error) {
      toast(`Not undone. ${error.message}`);
    }
  }

  function update(state, own) {
    afterPaint(() => side.update(session.state));
    const { card, classes, more, undone } = state;
    const next = { id: card?.id, reviewer: session.reviewer };
    next.key = JSON.stringify([next, card ? [card.tags, card.findings, card.twins] : more, classes]);
    if (next.key === shown.key) return;
    const same = card && next.id === shown.id;
    const draft = element.querySelector("textarea")?.value;
    const unasked = !own && !same && shown.id !== undefined && next.reviewer === shown.reviewer;
    if (unasked && draft) return; // a half-written note keeps its card
    if (unasked && element.checkVisibility()) toast("The project changed elsewhere, so this is a new card.");
    shown = next;
    if (!card) return element.firstChild.replaceWith(noCard(state, undoButton()));
    const note = undone?.id === card.id ? undone.note : same ? draft : undefined;
    const fresh = cardElement(card, { note, extra: undoButton(), glance: unasked ? SURPRISE_MS : undefined });
    fresh.dataset.cardId = card.id;
    element.firstChild.replaceWith(fresh);
    focusCard();
  }

  // Arrow keys then scroll the card, and a screen reader starts from it.
  const focusCard = () => element.querySelector(".panel")?.focus({ preventScroll: true });

  function enter() {
    pauseVerdicts();
    focusCard();
  }
  return { element, update, enter };
}

function noCard({ more, progress }, undoButton) {
  const rest = progress.cards_waiting
    ? "Any that remain are with other reviewers."
    : progress.set_aside > 0 &&
      `A lower threshold may bring more: ${plural(progress.set_aside, "row")} lie under it.`;
  const message = more
    ? empty("Choosing the next cards…", "Your tags are saved.")
    : empty("No cards are left", h("a", { href: "#results" }, "See the results"), ". ", rest);
  return h("div.box.stack", message, undoButton);
}
