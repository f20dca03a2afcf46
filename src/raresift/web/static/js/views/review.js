// The review: one card at a time.

import { cardSlot } from "../card.js";
import { afterPaint, h } from "../dom.js";
import { plural } from "../format.js";
import { shownCard } from "../memory.js";
import { keepCardWhile, session } from "../session.js";
import { sidebar } from "../sidebar.js";
import { empty } from "../widgets.js";

export function reviewView() {
  const side = sidebar();
  const slot = cardSlot("data-card-id", { onShow: shownCard.set, keepsSelections: true });
  keepCardWhile(slot.isAtWork);
  return {
    element: h("div.review", slot.placeholder, side.element),
    update(state, own) {
      afterPaint(() => side.update(session.state));
      slot.show(state.card, own, { message: noCard(state) });
    },
    enter: slot.focus,
    refresh() {},
  };
}

function noCard({ more, progress }) {
  if (more) return empty("Choosing the next cards…", "Your tags are saved.");
  const rest = progress.cards_waiting
    ? "Any that remain are with other reviewers."
    : progress.held_back > 0 &&
      `A lower threshold may bring more: ${plural(progress.held_back, "row")} lie under it.`;
  return empty("No cards are left", h("a", { href: "#results" }, "See the results"), ". ", rest);
}
