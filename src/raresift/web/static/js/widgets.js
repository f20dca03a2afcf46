// Small parts that several views use.

import { clipped, fill, h } from "./dom.js";
import { keepingFocus, typingEnded } from "./focus.js";
import { count, who } from "./format.js";
import { session, subscribe } from "./session.js";

export function toneOf(tag) {
  if (tag === "unsure") return "doubt";
  return session.state.classes.indexOf(tag) > 0 ? "event" : "";
}

export const tagChip = (tag) => h(`span.chip.${toneOf(tag)}`, { title: tag }, tag);

export const novelChip = () =>
  h("span.chip.why", { title: "It shows something new, and nobody has judged it yet" }, "novel");

export function verdictChip({ tag, disputed }) {
  return disputed ? h("span.chip.doubt", "disputed") : tag && tagChip(tag);
}

export function tagsGiven(tags) {
  return tags.map(({ reviewer, tag }) => h("span", h("span.soft", `${who(reviewer)} `), tagChip(tag), " "));
}

/** It wraps and is never cut, and breaks first between a log row's entity and its time. */
export const rowName = (selector, id, ...more) =>
  h(`${selector}.uncut`, `Row ${id}`.split(/(?<=@)/).map((part) => h("span", part)), more);

export const figure = (value, meaning, tone = "") => h(`div.${tone}`, h("b", value), " ", meaning);

export const empty = (title, ...text) => h("div.empty", h("h2", title), h("p.soft", text));

/** A table row that opens by a click anywhere, or by Enter on its id. */
export function openingRow(id, open, ...cells) {
  const link = h("button.link", { "data-stop": id }, id);
  function onclick() {
    link.focus({ preventScroll: true }); // the list goes on from here once the row is closed
    open(id);
  }
  return h("tr.opens", { onclick }, h("td.id", link), cells);
}

export const textCells = (values) => values.map((value) => clipped("td", value));

export function pager({ page, per_page, total }, turnTo) {
  const [first, last] = [page * per_page + 1, Math.min((page + 1) * per_page, total)];
  const button = (text, key, to, disabled) =>
    h(
      "button",
      { disabled, "data-key": !disabled && key, onclick: () => turnTo(to) },
      text,
      " ",
      h("kbd", key),
    );
  return h(
    "div.bar",
    h("span.soft.push", `${count(first)} to ${count(last)} of ${count(total)}`),
    total > per_page && [
      button("Previous", "[", page - 1, !page),
      button("Next", "]", page + 1, last === total),
    ],
  );
}

const requests = new WeakMap();

const unanswered = new Map();

// A state has come, so the server answers again.
subscribe(() => {
  const retries = [...unanswered];
  unanswered.clear();
  for (const [element, retry] of retries) if (element.isConnected) retry();
});

/**
 * Fill `element` with what `make` resolves to, or with its error. Only the latest call counts, and it is made
 * again if the server did not answer. A list in it stays where it was scrolled sideways, and with `keepScroll`
 * also downwards. The item that the selector `anchor` finds then stays where it was on the screen, whatever has come
 * in above it. While someone types in `element`, it waits.
 */
export async function load(element, make, { keepScroll = false, anchor } = {}) {
  unanswered.delete(element);
  const request = Symbol();
  requests.set(element, request);
  element.classList.add("loading");
  element.ariaBusy = true;
  if (!element.firstChild) fill(element, h("p.soft", "Working…"));
  let content;
  try {
    content = await make();
  } catch (error) {
    content = h("p.notice", { role: "alert" }, error.message);
    if (error.lost && requests.get(element) === request)
      unanswered.set(element, () => load(element, make, { keepScroll, anchor }));
  }
  await typingEnded(element);
  if (requests.get(element) !== request) return;
  const { scrollLeft = 0, scrollTop = 0 } = element.querySelector(".scroll") ?? {};
  const anchored = () => keepScroll && anchor && element.querySelector(anchor);
  const [before, top] = [anchored(), anchored()?.offsetTop];
  keepingFocus(element, () => (fill(element, content).ariaBusy = false));
  const shift = before && anchored()?.dataset.stop === before.dataset.stop ? anchored().offsetTop - top : 0;
  element.querySelector(".scroll")?.scrollTo(scrollLeft, keepScroll ? scrollTop + shift : 0);
  if (!keepScroll && element.contains(document.activeElement))
    document.activeElement.scrollIntoView({ block: "nearest" });
}

/** Offers to reload, for a view that should not shift under the reader whenever a colleague tags. */
export function staleNotice(reload) {
  return h(
    "p.notice",
    { hidden: true },
    "Tags have changed since this was made. ",
    h("button.link", { onclick: reload }, "Refresh"),
  );
}
