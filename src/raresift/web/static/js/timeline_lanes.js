// The pictures of a timeline. Each row has the same width, however long the wait before it.

import { h, svg } from "./dom.js";
import { amount } from "./format.js";
import { toneOf } from "./widgets.js";

const LEAST_BAR = 0.05; // of the lane's height, so that the least value differs from a missing one
const MARGIN = 0.08; // of the lane's height, above and below a line

function bars(values, own) {
  const known = values.filter((value) => value !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const floor = least === most ? Math.min(least, 0) : least;
  return values.map((value, x) => {
    if (value === null) return null;
    const height = LEAST_BAR + (1 - LEAST_BAR) * ((value - floor) / (most - floor) || 0);
    return svg("rect", { class: x === own ? "own" : "", x: x + 0.12, width: 0.76, y: 1 - height, height });
  });
}

/** A line in its expected band, with a dot for each reading outside it. */
function banded(values, { low, high }) {
  const known = [...values, ...low, ...high].filter((value) => value !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const y = (value) => MARGIN + (1 - 2 * MARGIN) * (most > least ? (most - value) / (most - least) : 0.5);
  const path = (name, step) => svg("path", { class: name, d: values.map(step).join("") });
  const isOutside = (value, x) => value !== null && low[x] !== null && (value < low[x] || value > high[x]);
  return [
    path("expected", (_, x) => (low[x] === null ? "" : `M${x},${y(high[x])}h1V${y(low[x])}h-1Z`)),
    path("reading", (value, x) =>
      value === null ? "" : `${(values[x - 1] ?? null) === null ? "M" : "L"}${x + 0.5},${y(value)}h0`,
    ),
    path("outside", (value, x) => (isOutside(value, x) ? `M${x + 0.5},${y(value)}h0` : "")),
  ];
}

/** One series. `read(place)` writes a row's value into the element `value`. */
export function lane({ values, band, derived }, own) {
  const frame = { viewBox: `0 0 ${values.length} 1`, preserveAspectRatio: "none", "aria-hidden": true };
  const marks = band ? banded(values, band) : bars(values, own);
  const value = h("span.number");
  return {
    picture: svg("svg", { class: derived ? "lane derived" : "lane", ...frame }, marks),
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
