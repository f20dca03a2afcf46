// The pictures of a timeline. Each row has the same width, however long the wait before it.

import { h, svg } from "./dom.js";
import { amount } from "./format.js";
import { toneOf } from "./widgets.js";

const LEAST_BAR = 0.05; // of the lane's height, so that the least value differs from a missing one

/** One series as bars. `read(place)` writes a row's value into the element `value`. */
export function lane({ values, derived }, own) {
  const known = values.filter((value) => value !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const floor = least === most ? Math.min(least, 0) : least;
  const bars = values.map((value, x) => {
    if (value === null) return null;
    const height = LEAST_BAR + (1 - LEAST_BAR) * ((value - floor) / (most - floor) || 0);
    return svg("rect", { class: x === own ? "own" : "", x: x + 0.12, width: 0.76, y: 1 - height, height });
  });
  const frame = { viewBox: `0 0 ${values.length} 1`, preserveAspectRatio: "none", "aria-hidden": true };
  const value = h("span.number");
  return {
    picture: svg("svg", { class: derived ? "lane derived" : "lane", ...frame }, bars),
    value,
    read: (place) => (value.textContent = values[place] === null ? "missing" : amount(values[place])),
  };
}

/** What lies behind the lanes: the card's own row, gaps in time, and tags. */
export function slots(rows, own, withTags) {
  const slot = ({ tag, after_gap }, place) =>
    h(
      `span.${place === own ? "own" : ""}.${after_gap ? "gap" : ""}`,
      withTags && tag && h(`i.${toneOf(tag)}`),
    );
  return h("div.slots", rows.map(slot));
}
