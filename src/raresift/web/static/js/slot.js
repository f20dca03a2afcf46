// The place where one card or incident follows another. It owns the selection, and decides when its subject
// may be taken from the screen: never while someone types in it, and never unasked while they work on it.

import { h } from "./dom.js";
import { focusPanel, isInFront, isTypingIn } from "./focus.js";
import { drafts } from "./memory.js";
import { toast } from "./messages.js";
import { session } from "./session.js";
import { SURPRISE_MS, pauseVerdicts, returnedSelection, undoButton } from "./verdicts.js";

/**
 * `draw(subject, selection)` gives an `element`, and `update(subject, own)`, which redraws it in place and
 * leaves its fields alone. `onShow(id)` hears what is shown. `movedOn` is said on a subject that stays for
 * the work on it, and `frame` is the element in which a message stands. With `keepsSelections`, a subject
 * that made way for another, as after an undo, has its selection again when it is back.
 */
export function slotFor(draw, { onShow, movedOn, keepsSelections, frame = "div.box.stack" } = {}) {
  let shown = { element: h(frame) };
  let request;
  const leftSelected = new Map(); // by key

  const isAtWork = () =>
    isTypingIn(shown.element) || Boolean(shown.subject && (drafts.get(shown.subject.id) || shown.selection.current));

  function replace(fresh) {
    const { activeElement, body } = document;
    const hadKeys = activeElement === body || shown.element.contains(activeElement);
    shown.element.replaceWith(fresh.element);
    // On a phone the page scrolls, and the next card must be read from its top.
    if (hadKeys && shown.subject) fresh.element.querySelector("header")?.scrollIntoView({ block: "nearest" });
    if (keepsSelections && shown.selection?.current) leftSelected.set(shown.key, shown.selection.current);
    leftSelected.delete(fresh.key);
    shown = fresh;
    if (hadKeys && isInFront(fresh.element)) focusPanel(fresh.element);
    onShow?.(fresh.subject?.id ?? null);
  }

  function stay() {
    if (movedOn && !shown.element.querySelector(".moved-on"))
      shown.element.querySelector("header").append(h("p.notice.small.moved-on", movedOn));
  }

  function pause(unasked) {
    if (isInFront(shown.element)) pauseVerdicts(unasked ? SURPRISE_MS : undefined);
  }

  function follow(subject, own) {
    const meaning = ({ held, version }) => JSON.stringify([held, version]);
    const hasChanged = meaning(subject) !== meaning(shown.subject) || shown.classes !== `${session.state.classes}`;
    Object.assign(shown, { subject, classes: `${session.state.classes}` });
    shown.update(subject, own);
    if (hasChanged || own) pause(!own);
  }

  /**
   * `own` says that the person's own action led here. `message` stands in for a missing `subject`.
   * `selected` replaces the selection.
   */
  function show(subject, own, { message, selected } = {}) {
    const { reviewer, state } = session;
    const key = JSON.stringify([subject?.id ?? [message.textContent], reviewer, state.has_time]);
    const unasked = !own && Boolean(shown.subject) && reviewer === shown.reviewer;
    if (key !== shown.key && (unasked ? isAtWork() : isTypingIn(shown.element))) return stay();
    const current = subject && (returnedSelection(subject.id) ?? selected);
    if (key === shown.key) {
      if (current) shown.selection.current = current;
      return subject && follow(subject, own);
    }
    if (unasked && shown.element.checkVisibility()) toast("The project changed elsewhere, so this is a new card.");
    if (!subject) return replace({ key, element: h(frame, message, undoButton()) });
    const selection = { current: current ?? leftSelected.get(key) };
    replace({ key, subject, reviewer, selection, classes: `${state.classes}`, ...draw(subject, selection) });
    pause(unasked);
  }

  /** Another subject is on its way, so this one takes no verdict. */
  function expectNext() {
    request = Symbol();
    shown.element.ariaBusy = true;
    pause(false);
  }

  /** Show what `find()` resolves to. Only the latest call counts. */
  async function fetch(find, own, options) {
    if (own) expectNext();
    else if (shown.element.ariaBusy) return;
    const mine = (request = Symbol());
    const [subject, message] = await find().then(
      (found) => [found, options.message],
      (error) => [null, h("p.notice", { role: "alert" }, error.message)],
    );
    if (mine !== request) return;
    shown.element.ariaBusy = null;
    if (own) pause(false);
    if (subject || own || !shown.subject) show(subject, own, { ...options, message });
  }

  return {
    placeholder: shown.element,
    show,
    fetch,
    expectNext,
    isAtWork,
    shownId: () => shown.subject?.id,
    focus: () => focusPanel(shown.element),
  };
}
