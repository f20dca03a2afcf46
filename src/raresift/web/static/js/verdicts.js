// Giving verdicts and taking them back, for every view.

import { OUT_OF_DATE } from "./api.js";
import { h } from "./dom.js";
import { isInFront } from "./focus.js";
import { plural } from "./format.js";
import { drafts, givenOn } from "./memory.js";
import { toast } from "./messages.js";
import { session, write } from "./session.js";

// Nobody reads a card in less. A press before then was meant for the card before.
const GLANCE_MS = 200;
// What changes unasked needs longer to be noticed.
export const SURPRISE_MS = 1200;
const UNDOABLE = 200;

let opensAt = 0;
let opening;
let saving = false;
let returning; // what the verdict that was last taken back had been given on
const undoListeners = [];
const openSince = new WeakMap(); // by button. On a busy page, a press is handled well after it was made

const buttonsInFront = () => [...document.querySelectorAll("button.verdict")].filter(isInFront);
const isLocked = (button) => button.ariaDisabled === "true";

function lock() {
  for (const button of buttonsInFront()) button.ariaDisabled = true;
}

function unlock() {
  for (const button of saving ? [] : buttonsInFront().filter(isLocked)) {
    button.ariaDisabled = Boolean(button.closest("[aria-busy=true]"));
    openSince.set(button, opensAt);
  }
}

/** Take no verdict until what is in front can have been seen. In a hidden tab that starts when it is shown. */
export function pauseVerdicts(milliseconds = GLANCE_MS) {
  lock();
  clearTimeout(opening);
  requestAnimationFrame(() => {
    opensAt = Math.max(opensAt, performance.now() + milliseconds);
    clearTimeout(opening);
    opening = setTimeout(unlock, opensAt - performance.now() + 5);
  });
}

// A card that was drawn beneath a dialog has not been seen yet.
addEventListener("close", () => buttonsInFront().some(isLocked) && pauseVerdicts(), true);

/** Whether a press of `button` at the time `pressed` was meant for what is on the screen. */
export function takesVerdict(button, pressed) {
  if (saving) return false;
  if (!isLocked(button) && pressed >= openSince.get(button)) return true;
  pauseVerdicts(); // so that a run of presses tags nothing, however long it lasts
  toast("That was too quick for this card, so it was not tagged.");
  return false;
}

/**
 * Send a verdict. `on` has the `id` of its card or incident, the `selection` and the `note`, for undo to bring
 * back. `committed(reply)` precedes the new state, and `outdated()` runs if what was shown has changed.
 * Resolves to the reply, or to null if nothing was saved.
 */
export async function giveVerdict([path, body], on, { committed, outdated }) {
  const key = crypto.randomUUID();
  givenOn.set([...(givenOn.get() ?? []), { ...on, key }].slice(-UNDOABLE));
  [saving, returning] = [true, null];
  lock();
  let pause = GLANCE_MS;
  try {
    const reply = await write(path, { ...body, key }, (reply) => {
      saving = false; // a press on the next card is then told that it was too quick
      committed(reply);
    });
    if (reply.disputed)
      toast(`Saved as ${body.tag}. Another tag differs on ${plural(reply.disputed, "row")}; see Second look.`);
    return reply;
  } catch (error) {
    toast(`Not saved. ${error.message}`);
    if (error.status === OUT_OF_DATE) {
      await outdated?.();
      pause = SURPRISE_MS;
    }
    return null;
  } finally {
    saving = false;
    pauseVerdicts(pause);
  }
}

/** The selection that an undo has just brought back to this card or incident. It is given once. */
export function returnedSelection(id) {
  if (returning?.id !== id) return undefined;
  const { selection } = returning;
  returning = null;
  return selection;
}

/** `listener(on)` hears what an undone verdict was given on, ahead of the new state. */
export const onUndo = (listener) => undoListeners.push(listener);

export const undoButton = () =>
  h("button.quiet.push", { "data-key": "u", onclick: undo }, "Undo ", h("kbd", "U"));

async function undo() {
  const key = session.state.undoable;
  if (!key) return toast("You have no verdict of this page to take back.");
  const on = givenOn.get()?.find((given) => given.key === key);

  function bringBack({ undone }) {
    returning = on ?? { id: undone.id, note: undone.note };
    const { id, note, selection } = returning;
    if (note && (selection || !undone.restored) && !drafts.get(id)) drafts.set(note, id);
    for (const listener of undoListeners) listener(returning);
  }
  const reply = await write("undo", { key, card: on?.id }, bringBack).catch((error) =>
    toast(error.status ? `Not undone. ${error.message}` : error.message),
  );
  if (reply) toast(undoneInWords(reply.undone));
}

function undoneInWords({ id, rows, restored, disputed }) {
  const again = disputed ? ` Reviewers disagree on ${disputed} of them; see Second look.` : "";
  if (rows > 1) return `Took back your tags on ${plural(rows, "row")}.${again}`;
  if (disputed) return `Took back your last verdict. Row ${id} is disputed again; see Second look.`;
  return restored ? `Took back your last verdict. Row ${id} is ${restored}.` : `Took back your tag on row ${id}.`;
}
