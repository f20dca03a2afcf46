// The place where one card follows another, in the review and in an audit.

import { cardElement } from "./card.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { drafts } from "./memory.js";
import { toast } from "./messages.js";
import { session, write } from "./session.js";
import { stretchIn } from "./timeline.js";

// A card that changes unasked needs longer to be noticed.
const SURPRISE_MS = 1200;

/**
 * `idAttribute` carries the id of the card that is shown, and `onShow(id)` hears of it. `movedOn` is said on
 * a card that stays for its note though the server has another.
 */
export function cardSlot(idAttribute, { onShow, movedOn }) {
  let element = h("div.box");
  let shown = {};

  function replace(fresh) {
    element.replaceWith(fresh);
    element = fresh;
  }

  // Arrow keys then scroll the card, and a screen reader starts from it.
  const focus = () => element.querySelector(".panel")?.focus({ preventScroll: true });

  /** `message` stands in for a missing card. `own` says that this page changed the `state`. */
  function show(card, message, { classes, has_time }, own) {
    const next = { id: card?.id, reviewer: session.reviewer };
    const content = card ? [card.tags, card.findings, card.kinds, card.twins, card.decided] : message.textContent;
    next.key = JSON.stringify([next, content, classes, has_time]);
    if (next.key === shown.key) return;
    const same = card && next.id === shown.id;
    const note = element.querySelector("textarea");
    const unasked = !own && shown.id !== undefined && next.reviewer === shown.reviewer;
    if (unasked && !same && drafts.get(shown.id)) {
      if (movedOn && !element.querySelector(".moved-on"))
        element.querySelector("header").append(h("p.notice.small.moved-on", movedOn));
      return;
    }
    if (unasked && !same && element.checkVisibility())
      toast("The project changed elsewhere, so this is a new card.");
    shown = next;
    onShow?.(card?.id ?? null);
    if (!card) return replace(h("div.box.stack", message, undoButton()));
    const caret = same && document.activeElement === note && [note.selectionStart, note.selectionEnd];
    const glance = unasked && !same ? SURPRISE_MS : undefined;
    const carried = same && !own ? stretchIn(element) : undefined;
    replace(cardElement(card, { extra: undoButton(), glance, carried }));
    element.setAttribute(idAttribute, card.id);
    if (!caret) return focus();
    // Otherwise the rest of the note would be taken for keys.
    element.querySelector("textarea").focus();
    element.querySelector("textarea").setSelectionRange(...caret);
  }

  return { placeholder: element, show, focus };
}

/** `before(key)` hears which verdict was taken back, ahead of the new state. */
export const undoButton = (before) =>
  h("button.quiet.push", { "data-key": "u", onclick: () => undo(before) }, "Undo ", h("kbd", "U"));

async function undo(before) {
  const key = session.state.undoable;
  if (!key) return toast("You have no verdict of this page to take back.");
  try {
    const { undone } = await write("undo", { key }, ({ undone: { id, note, restored } }) => {
      if (note && !restored && !drafts.get(id)) drafts.set(note, id);
      before?.(key);
    });
    if (undone.rows > 1) toast(`Took back your tags on ${plural(undone.rows, "row")}.`);
    else if (undone.restored) toast(`Took back your last verdict. Row ${undone.id} is ${undone.restored}.`);
    else toast(`Took back your tag on row ${undone.id}.`);
  } catch (error) {
    toast(error.status ? `Not undone. ${error.message}` : error.message);
  }
}
