// The place where one card follows another, in the review and in an audit.

import { cardElement } from "./card.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { toast } from "./messages.js";
import { session, write } from "./session.js";

// A card that changes unasked needs longer to be noticed.
const SURPRISE_MS = 1200;

/** `idAttribute` carries the id of the card that is shown. */
export function cardSlot(idAttribute) {
  let element = h("div.box");
  let shown = {};

  function replace(fresh) {
    element.replaceWith(fresh);
    element = fresh;
  }

  // Arrow keys then scroll the card, and a screen reader starts from it.
  const focus = () => element.querySelector(".panel")?.focus({ preventScroll: true });

  /** `message` stands in for a missing card. `own` says that this page changed the `state`. */
  function show(card, message, { classes, has_time, undone }, own) {
    const next = { id: card?.id, reviewer: session.reviewer };
    const content = card ? [card.tags, card.findings, card.twins] : message.textContent;
    next.key = JSON.stringify([next, content, classes, has_time]);
    if (next.key === shown.key) return;
    const same = card && next.id === shown.id;
    const draft = element.querySelector("textarea")?.value;
    const unasked = !own && !same && shown.id !== undefined && next.reviewer === shown.reviewer;
    if (unasked && draft) return; // a half-written note keeps its card
    if (unasked && element.checkVisibility()) toast("The project changed elsewhere, so this is a new card.");
    shown = next;
    if (!card) return replace(h("div.box.stack", message, undoButton()));
    const note = undone?.id === card.id ? undone.note : same ? draft : undefined;
    replace(cardElement(card, { note, extra: undoButton(), glance: unasked ? SURPRISE_MS : undefined }));
    element.setAttribute(idAttribute, card.id);
    focus();
  }

  return { placeholder: element, show, focus };
}

const undoButton = () => h("button.quiet.push", { "data-key": "u", onclick: undo }, "Undo ", h("kbd", "U"));

async function undo() {
  try {
    const { undone } = await write("undo", {});
    if (!undone) toast("You have no tag to take back.");
    else if (undone.rows > 1) toast(`Took back your tags on ${plural(undone.rows, "row")}.`);
    else if (undone.restored) toast(`Row ${undone.id} is ${undone.restored} again.`);
    else toast(`Took back your tag on row ${undone.id}.`);
  } catch (error) {
    toast(`Not undone. ${error.message}`);
  }
}
