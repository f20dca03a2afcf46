// The note and the verdict buttons of one card or incident. They stay in the page while the rest is redrawn.

import { fill, h, redraw } from "./dom.js";
import { giveKeysBack, isTypingIn } from "./focus.js";
import { pressedAt } from "./keys.js";
import { drafts } from "./memory.js";
import { session } from "./session.js";
import { giveVerdict, takesVerdict, undoButton } from "./verdicts.js";
import { toneOf } from "./widgets.js";

const LONGEST_NOTE = 10_000;

const differIn = (names, one, other) => names.some((name) => JSON.stringify(one[name]) !== JSON.stringify(other[name]));

// Only then is the server less strict, so that a row that is filling can take a verdict.
const isShownAnew = (verdict, refused) =>
  Boolean(refused) && !differIn(["id", "first", "last"], verdict, refused) && differIn(["held", "shown"], verdict, refused);

/**
 * `selection.current` is the part that a verdict is to cover, if any. `request(said, isNoteNew)` gives a
 * verdict's path and body. `committed(reply, selected)` precedes the new state, `saved(tag, reply, selected)`
 * follows it, and `outdated()` runs if the server finds that what was shown has changed.
 */
export function verdictBar(id, selection, { request, committed, saved, outdated, unsure = true }) {
  let own;
  let refused; // the last verdict, if what it was given on had changed
  const stored = () => own?.note ?? "";

  function markUnsaved() {
    unsaved.hidden = !own || note.value === stored();
  }

  function keepDraft() {
    if (note.value === stored()) drafts.drop(id);
    else drafts.set(note.value, id);
    markUnsaved();
  }

  async function give(tag, event) {
    if (!takesVerdict(buttons.firstChild, pressedAt(event))) return;
    if (isTypingIn(element)) giveKeysBack(note);
    const [selected, text] = [selection.current, note.value];
    const [path, body] = request({ tag, note: text }, text !== stored());
    const reply = await giveVerdict(
      [path, { ...body, again: isShownAnew(body, refused) }],
      { id, selection: selected, note: text },
      {
        outdated() {
          refused = body;
          return outdated?.();
        },
        committed(answer) {
          refused = undefined;
          if (note.value === text) drafts.drop(id); // or more was typed while the verdict was on its way
          committed?.(answer, selected);
        },
      },
    );
    if (reply) saved?.(tag, reply, selected);
  }

  function leaveNote(event) {
    const done = event.key === "Enter" && !event.shiftKey;
    if (event.isComposing || (!done && event.key !== "Escape")) return;
    event.preventDefault();
    giveKeysBack(note);
    // A new stretch has no verdict yet.
    if (done && own && !selection.current && note.value !== stored()) give(own.tag, event);
  }

  const button = ([tag, key]) =>
    h(
      `button.verdict.${toneOf(tag)}`,
      {
        "data-key": key,
        "aria-disabled": true,
        "aria-pressed": own && own.tag === tag,
        onclick: (event) => give(tag, event),
      },
      key && h("kbd", key),
      " ",
      tag,
    );

  /** `given` is the reviewer's own tag, whose note can be changed. `words` say how far a verdict reaches. */
  function update(given, words) {
    own = given;
    const choices = session.state.classes.map((tag, i) => [tag, i < 9 && `${i + 1}`]);
    if (unsure) choices.push(["unsure", "0"]);
    redraw(buttons, [choices, own?.tag], () => choices.map(button));
    element.classList.toggle("many", choices.length > 6);
    note.placeholder = own ? "Enter saves the note" : "Saved with your verdict";
    if (!isTypingIn(element)) note.value = drafts.get(id) ?? stored();
    markUnsaved();
    fill(reach, words).hidden = !words;
  }

  const note = h("textarea", {
    rows: 1,
    maxlength: LONGEST_NOTE,
    "aria-label": "Note",
    onkeydown: leaveNote,
    oninput: keepDraft,
  });
  const [buttons, reach] = [h("div.bar"), h("span.reach.soft")];
  const unsaved = h("span.soft.small", "unsaved");
  const element = h(
    "footer.verdicts",
    buttons,
    h(
      "div.note",
      h("button.quiet", { "data-key": "n", onclick: () => note.focus() }, "Note ", h("kbd", "N")),
      note,
      unsaved,
    ),
    undoButton(),
    reach,
  );
  return { element, update };
}
