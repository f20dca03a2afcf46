// One row as a card: in the review, and in the dialog that opens from any list.

import { get } from "./api.js";
import { clipped, closeButton, expandable, fill, h, openDialog } from "./dom.js";
import { percent, plural } from "./format.js";
import { toast } from "./messages.js";
import { panelsOf } from "./panels.js";
import { columnButton, lineButton, policyButton } from "./policy_dialog.js";
import { decidingLines } from "./policy_line.js";
import { session } from "./session.js";
import { timeline } from "./timeline.js";
import { pauseVerdicts, verdictBar } from "./verdicts.js";
import { load, tagChip, verdictChip } from "./widgets.js";

const WHYS = {
  "likely event": "Of the unread rows, it is among the most like an event.",
  unusual: "It is among the rarest rows still unread.",
  exploring: "It stands for rows that no card has covered.",
  "second twin": "A check, since one event tag labels all these twins.",
  lead: "It is near a confirmed event.",
  "many twins": "It is unlike earlier cards, and one tag labels all its twins.",
  "rare kind": "Its kinds of alert are among the rarest that no card has cleared.",
  novel: "It shows something that earlier rows did not.",
  "new incident": "The watch has reported it, and nobody has judged it yet.",
  "your note": "You have begun a note on it.",
  "random check": "Drawn by lot. Judge this row on its own.",
};

/**
 * `options` go to the verdict bar, but for `panel`, the key of the one to open, `corner`, `carried`, a
 * stretch to select at once, and `earlier`, a stretch that the verdict is to change.
 */
export function cardElement(card, { panel = "f", corner, saved, carried, earlier, ...options }) {
  const body = h("div.panel", { tabindex: -1 });
  const similar = similarRows(card);
  const selectable = !card.blind && !options.settle && !earlier;
  const around = session.state.has_time ? timeline(card, selectable, carried) : null;
  const tabs = panelsOf(card).map(({ key, name, draw }) =>
    h("button", { "data-key": key, onclick: () => show(key, draw) }, name, " ", h("kbd", key.toUpperCase())),
  );

  function show(key, draw) {
    for (const tab of tabs) tab.ariaPressed = tab.dataset.key === key;
    if (similar) similar.hidden = key !== "f";
    const content = h("div");
    fill(body, content).focus({ preventScroll: true });
    if (key === "f") fill(content, draw(card, openRow));
    else load(content, () => draw(card, openRow));
  }
  show(panel, panelsOf(card).find(({ key }) => key === panel).draw);

  function onSaved(tag, stretch, reply) {
    saved?.(tag, reply);
    if (stretch) toast(`Tagged ${plural(stretch.rows, "row")} as ${tag}.`);
  }

  return h(
    "article.card.box",
    { "aria-label": `Row ${card.id}` },
    heading(card, corner),
    around?.element,
    h("div.tabs", tabs, !card.blind && [moreLike(card), policyButton("button.action", card)]),
    body,
    similar,
    verdictBar(card, { ...options, selected: earlier ? () => earlier : around?.selected, saved: onSaved }),
  );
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
  return h(
    "header",
    h(
      title ? "div.bar.titled" : "div.bar",
      title ? h("h1", title) : clipped("h1", `Row ${id}`),
      title && card.within?.entity ? lineButton(card.within, card.subjects[0].words) : null,
      why && h("span.chip.why", { title: WHYS[why] }, why),
      (title || why) && clipped("span.soft", title ? `Row ${id}` : (WHYS[why] ?? "")),
      twins > 0 &&
        h(`span.twin-count.${why ? "push" : "soft"}`, `Your verdict also covers ${plural(twins, "twin")}`),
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
  );
}

function similarRows({ similar }) {
  if (!similar.length) return null;
  const lines = similar.map((row) => {
    const notes = row.tags
      .map(({ note }) => note)
      .filter(Boolean)
      .join("; ");
    return h(
      "button.line",
      { onclick: () => openRow(row.id) },
      verdictChip(row),
      h("span.likeness", row.twin ? "a twin" : `${percent(Math.min(row.likeness, 0.99))} alike`),
      clipped("span.soft", `Row ${row.id}`),
      clipped("span.soft.detail", notes ? `“${notes}”` : row.shared && `shares ${row.shared}`),
    );
  });
  return h("section.similar", { "aria-label": "Similar rows already tagged" }, h("h3", "Similar"), lines);
}

let opening = false;

/**
 * Open any row to read it, tag it or change its tag. A verdict on a disputed row settles it. With `earlier`,
 * a stretch from the recent verdicts, it goes to all of those rows.
 */
export async function openRow(id, panel, earlier) {
  if (opening) return;
  opening = true;
  try {
    const card = await get("row", { id });
    const settle = card.disputed && !earlier;
    const reach = earlier
      ? `Your verdict changes all ${plural(earlier.rows, "row")} of this stretch.`
      : settle && "Your verdict settles this: it replaces every tag above.";
    const element = cardElement(card, {
      panel,
      corner: closeButton(),
      settle,
      earlier,
      extra: reach && h("span.soft.push", reach),
      saved(tag, { disputed }) {
        dialog.close();
        pauseVerdicts();
        const differs = `You tagged row ${id} ${tag}, but another tag differs. Settle it under Second look.`;
        toast(disputed ? differs : `Row ${id} is tagged ${tag}.`);
      },
      outdated() {
        dialog.close();
        pauseVerdicts();
        return openRow(id, panel);
      },
    });
    const dialog = openDialog("dialog.row", `Row ${id}`, element);
    element.querySelector(".panel").focus();
  } catch (error) {
    toast(error.message);
  } finally {
    opening = false;
  }
}
