// One row as a card: in the review, and in the dialog that opens from any list.

import { get } from "./api.js";
import { afterPaint, clipped, closeButton, expandable, fill, h, openDialog } from "./dom.js";
import { focusPanel, isTypingIn, keepingFocus } from "./focus.js";
import { percent, plural } from "./format.js";
import { toast } from "./messages.js";
import { panelsOf } from "./panels.js";
import { columnButton, lineButton, policyButton } from "./policy_dialog.js";
import { decidingLines } from "./policy_line.js";
import { session, subscribe } from "./session.js";
import { slotFor } from "./slot.js";
import { timeline } from "./timeline.js";
import { verdictBar } from "./verdict_bar.js";
import { pauseVerdicts } from "./verdicts.js";
import { load, rowName, tagChip, verdictChip } from "./widgets.js";

const WHYS = {
  "likely event": "Of the unread rows, it is among the most like an event.",
  unusual: "It is among the rarest rows still unread.",
  exploring: "It stands for rows that no card has covered.",
  "second twin": "A check, since one event tag labels all rows with these values.",
  lead: "It is near a confirmed event.",
  "many twins": "It is unlike earlier cards, and one tag labels all rows with its values.",
  "rare kind": "Its kinds of alert are among the rarest that no card has cleared.",
  novel: "It shows something that earlier rows did not.",
  "new incident": "The watch has reported it, and nobody has judged it yet.",
  "your note": "You have begun a note on it.",
  "random check": "Drawn by lot. Judge this row on its own.",
};

const STAYS = "This card stays for what you have begun on it. Your verdict saves that.";

/** Where cards are dealt. `idAttribute` carries the id of the one that is shown. */
export function cardSlot(idAttribute, options) {
  function draw(card, selection) {
    const drawn = drawCard(card, selection, {});
    drawn.element.setAttribute(idAttribute, card.id);
    return drawn;
  }
  return slotFor(draw, { movedOn: STAYS, ...options });
}

/**
 * For a slot. `panel` is the key of the one to open, and `earlier` a stretch that the verdict is to change.
 * With `settles`, a verdict on a disputed row replaces its tags. `saved(tag, reply)` and `outdated()` hear
 * what became of a verdict.
 */
function drawCard(card, selection, { panel = "f", corner, earlier, settles, saved, outdated }) {
  const isSettling = () => settles && card.disputed;
  const body = h("div.panel", { tabindex: -1 });
  const [header, tabs] = [h("header"), h("div.tabs")];
  const similar = h("section.similar", { "aria-label": "Similar rows already tagged" });
  const selectable = !card.blind && !isSettling() && !earlier;
  const around = session.state.has_time ? timeline(card, selectable && selection) : null;
  let content;

  function request(words, isNoteNew) {
    const said = { ...words, id: card.id, held: card.held };
    const stretch = earlier ?? selection.current;
    if (isSettling()) return ["settle", { ...said, seen: card.version }];
    if (!stretch) return ["tag", said];
    // With no new note, each row keeps its own.
    return [earlier ? "earlier-stretch" : "stretch", { ...said, ...stretch, note: isNoteNew ? said.note : null }];
  }

  const bar = verdictBar(card.id, selection, {
    request,
    committed: () => (selection.current = null), // the card stays if its own row was left out
    saved(tag, reply, selected) {
      saved?.(tag, reply);
      const stretch = earlier ?? selected;
      if (stretch && !reply.disputed) toast(`Tagged ${plural(stretch.rows, "row")} as ${tag}.`);
    },
    outdated: () => Promise.all([around?.afterRefusal(), outdated?.()]),
  });

  function markPanel() {
    for (const tab of tabs.querySelectorAll("[aria-pressed]")) tab.ariaPressed = tab.dataset.key === panel;
    similar.hidden = panel !== "f" || !card.similar.length;
  }

  function drawPanel() {
    const { draw } = panelsOf(card).find(({ key }) => key === panel);
    const inside = h("div");
    fill(body, inside);
    if (panel === "f") fill(inside, draw(card, openRow));
    else load(inside, () => draw(card, openRow));
  }

  function tab({ key, name }) {
    function onclick() {
      panel = key;
      markPanel();
      drawPanel();
      focusPanel(element);
    }
    return h("button", { "data-key": key, "aria-pressed": false, onclick }, name, " ", h("kbd", key.toUpperCase()));
  }

  function redrawParts(isFirst) {
    fill(header, heading(card, corner));
    fill(tabs, panelsOf(card).map(tab), !card.blind && [moreLike(card), policyButton("button.action", card)]);
    fill(similar, similarRows(card));
    markPanel();
    const isThere = panelsOf(card).some(({ key }) => key === panel);
    if (isFirst || (isThere && !isTypingIn(body))) drawPanel();
  }

  function update(fresh, own) {
    const before = content;
    card = fresh;
    content = JSON.stringify([card.tags, card.findings, card.kinds, card.twins, card.decided]);
    if (content !== before) keepingFocus(element, () => redrawParts(!before));
    // An undo, or a tag given in a dialog, may concern a row in the timeline.
    if (before && (own || content !== before)) around?.reload();
    const reach = earlier
      ? `Your verdict changes all ${plural(earlier.rows, "row")} of this stretch.`
      : isSettling() && "Your verdict settles this: it replaces every tag above.";
    // A settlement gets the notes of the side that it upholds.
    bar.update(isSettling() ? undefined : card.tags.find(({ reviewer }) => reviewer === session.reviewer), reach);
  }

  const parts = [header, around?.element, tabs, body, similar, bar.element];
  const element = h("article.card.box", { "aria-label": `Row ${card.id}` }, parts);
  update(card);
  return { element, update };
}

/** The event that asks Explore for the rows most like one. */
export const MORE_LIKE = "more-like";

function moreLike({ id }) {
  function onclick() {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    dispatchEvent(new CustomEvent(MORE_LIKE, { detail: id }));
  }
  return h("button.action.push", { "data-key": "m", onclick }, "More like this ", h("kbd", "M"));
}

function heading(card, corner) {
  const { id, title, why, lead, twins, context, tags } = card;
  return [
    h(
      title ? "div.bar.titled" : "div.bar",
      title ? h("h1", title) : rowName("h1", id),
      title && card.within?.entity ? lineButton(card.within, card.subjects[0].words) : null,
      why && h("span.chip.why", { title: WHYS[why] }, why),
      title ? rowName("span.soft.small", id) : null,
      !card.kinds && why && clipped("span.soft", WHYS[why] ?? ""),
      twins > 0 &&
        h(`span.twin-count.${why ? "push" : "soft"}`, `Your verdict also covers ${plural(twins, "row")} with the same values`),
      corner,
    ),
    lead ? h("p.lead", lead) : null,
    decidingLines(card.decided),
    context.length > 0 &&
      h(
        "dl.context",
        context.map(([name, value]) =>
          h("div", h("dt", name), h("dd", expandable(value || "–"), columnButton(card, name))),
        ),
      ),
    tags.map(({ reviewer, tag, note, along }) =>
      h(
        "p.clip",
        { title: note },
        h("span.soft", reviewer ? `${reviewer} tagged it ` : "Tagged "),
        tagChip(tag),
        along && h("span.soft", " in a stretch"),
        " ",
        note,
      ),
    ),
  ];
}

function similarRows({ similar }) {
  const lines = similar.map((row) => {
    const notes = row.tags
      .map(({ note }) => note)
      .filter(Boolean)
      .join("; ");
    return h(
      "button.line",
      { onclick: () => openRow(row.id) },
      verdictChip(row),
      h("span.likeness", row.twin ? "same values" : `${percent(Math.min(row.likeness, 0.99))} alike`),
      rowName("span.soft", row.id),
      clipped("span.soft.detail", notes ? `“${notes}”` : row.shared && `shares ${row.shared}`),
    );
  });
  return lines.length > 0 && [h("h3", "Similar"), lines];
}

let opening = false;

/**
 * Open any row to read it, tag it or change its tag. A verdict on a disputed row settles it. With `earlier`,
 * a stretch from the recent verdicts, it goes to all of those rows.
 */
export async function openRow(id, panel, earlier) {
  if (opening) return;
  opening = true;
  const card = await get("row", { id }).catch((error) => toast(error.message));
  opening = false;
  // While the row was on its way, its reader may have begun to type.
  if (!card || isTypingIn(document.body)) return;

  const reload = () =>
    get("row", { id }).then(
      (fresh) => slot.show(fresh, true),
      (error) => toast(error.message),
    );
  function saved(tag, { disputed }) {
    if (!isTypingIn(dialog)) dialog.close();
    pauseVerdicts(); // the card beneath must not catch a second press that was meant for this one
    if (!disputed) toast(`Row ${id} is tagged ${tag}.`);
  }
  const options = { panel, corner: closeButton(), earlier, settles: !earlier, saved, outdated: reload };
  const slot = slotFor((row, selection) => drawCard(row, selection, options));
  const dialog = openDialog("dialog.row", `Row ${id}`, slot.placeholder);
  slot.show(card, true);
  slot.focus();
  dialog.addEventListener(
    "close",
    subscribe((state, own) => own && afterPaint(() => dialog.open && reload())),
  );
}
