// The rows of a card's entity before and after it, from which a stretch can be selected.

import { get } from "./api.js";
import { afterPaint, fill, h } from "./dom.js";
import { plural, timeSpan } from "./format.js";
import { session } from "./session.js";
import { lane, slots } from "./timeline_lanes.js";
import { load } from "./widgets.js";

const DETECTOR_LANES = 2;

/**
 * `selection.current` is the stretch that a verdict is to cover: its `first` and `last` id, its number of
 * `rows`, and in `shown` the alerts of each. Without a `selection`, none can be made.
 */
export function timeline(card, selection) {
  const element = h(`section.timeline.${session.has_lines ? "" : "tall"}`, { "aria-label": "Timeline" });

  let isTold = false;

  // A timeline names no kinds, so a stretch covers what its rows have gained only once a refusal has told of it.
  const reload = () =>
    load(element, async () => {
      const told = isTold;
      const found = await get("timeline", { id: card.id });
      const before = !told && selection?.current?.shown;
      if (told) isTold = false;
      for (const row of found && before ? found.rows : []) row.held = before[row.id] ?? row.held;
      return found && drawn(found, card, selection);
    });
  function afterRefusal() {
    isTold = true;
    return reload();
  }
  afterPaint(reload); // the card does not wait for its timeline
  return { element, reload, afterRefusal };
}

function drawn({ rows, novelty, detectors }, card, selection) {
  const own = rows.findIndex(({ id }) => id === card.id);
  const shown = card.blind
    ? detectors.map((series) => ({ ...series, band: null }))
    : [{ name: "Novelty", values: novelty, derived: true }, ...detectors.slice(0, DETECTOR_LANES)];
  const lanes = shown.map((series) => lane(series, own));
  const band = h("div.band", { hidden: true });
  const plot = h(
    `div.rows.${selection ? "selectable" : ""}`,
    { style: { maxWidth: `${rows.length * 32}px` } }, // or a lone row would fill the card
    slots(rows, own, !card.blind),
    lanes.map(({ picture }) => picture),
    band,
  );
  const caption = h("span", { "aria-live": "polite" });
  const controls = h("span.controls");
  let span = null; // [from, to], as places in `rows`

  function describe(pointed) {
    for (const { read } of lanes) read(pointed ?? own);
    if (span) {
      const chosen = rows.slice(span[0], span[1] + 1);
      const gaps = chosen.slice(1).filter(({ after_gap }) => after_gap).length;
      const tagged = chosen.filter(({ tag }) => tag).length;
      fill(
        caption,
        h("b", `Your verdict tags ${plural(chosen.length, "row")}`),
        `: ${timeSpan(chosen[0].parts, chosen.at(-1).parts)}`,
        gaps > 0 && `, across ${plural(gaps, "gap")}`,
        tagged > 0 && `; ${tagged} tagged before`,
        (own < span[0] || own > span[1]) && "; not this card's row",
      );
    } else if (pointed === undefined) {
      const whole = `${plural(rows.length, "row")}, ${timeSpan(rows[0].parts, rows.at(-1).parts)}`;
      const dots = rows.some(({ after_gap }) => after_gap) && ". Dotted lines are gaps";
      const shading = shown.some(({ band }) => band) && ". Shaded: expected";
      fill(caption, h("span.soft", whole, shading, dots, (shading || dots) && "."));
    } else {
      const { id, time, tag } = rows[pointed];
      fill(caption, h("span.soft", `Row ${id}, ${time}`, tag && !card.blind && `, tagged ${tag}`));
    }
  }

  function select(from, to) {
    [from, to] = [Math.max(from, 0), Math.min(to, rows.length - 1)];
    span = from <= to && !(from === own && to === own) ? [from, to] : null;
    const shown = Object.fromEntries(rows.slice(from, to + 1).map(({ id, held }) => [id, held]));
    selection.current = span && { first: rows[from].id, last: rows[to].id, rows: to - from + 1, shown };
    band.hidden = !span;
    band.style.left = `${(100 * from) / rows.length}%`;
    band.style.width = `${(100 * (to - from + 1)) / rows.length}%`;
    for (const control of controls.querySelectorAll(".selecting")) control.hidden = !span;
    controls.firstChild.hidden = Boolean(span);
    describe();
  }

  function placeOf({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    return Math.min(Math.max(Math.floor(((clientX - left) / width) * rows.length), 0), rows.length - 1);
  }

  let anchor = null;
  plot.addEventListener("pointermove", (event) => {
    const place = placeOf(event);
    const dragged = anchor !== null && (span || place !== anchor);
    if (dragged) select(Math.min(anchor, place), Math.max(anchor, place));
    describe(place);
  });
  plot.addEventListener("pointerleave", () => describe());

  if (selection) {
    const drop = () => select(own, own);
    plot.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      drop();
      anchor = placeOf(event);
      plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener("lostpointercapture", () => (anchor = null));

    function move(start, end) {
      const [from, to] = span ?? [own, own];
      if (from + start <= to + end) select(from + start, to + end);
    }
    function key(name, cap, title, onclick, kind = "") {
      const attributes = { "data-key": name, "data-repeats": true, "aria-label": title, title, onclick };
      return h(`button.${kind}`, { ...attributes, hidden: Boolean(kind) }, h("kbd", cap));
    }
    fill(
      controls,
      h("span.soft", "To tag a stretch, drag or press"),
      key("shift+arrowright", "⇧→", "Start the stretch later", () => move(1, 0), "selecting"),
      key("arrowleft", "←", "Start the stretch earlier", () => move(-1, 0)),
      key("arrowright", "→", "End the stretch later", () => move(0, 1)),
      key("shift+arrowleft", "⇧←", "End the stretch earlier", () => move(0, -1), "selecting"),
      key("escape", "Esc", "Drop the stretch", drop, "selecting"),
    );
  }

  const { first, last } = selection?.current ?? {};
  const ends = [first, last].map((end) => rows.findIndex(({ id }) => id === end));
  if (!selection) describe();
  else select(...(ends.includes(-1) ? [own, own] : ends));
  const labels = lanes.map(({ value }, i) => {
    const { name, label } = shown[i];
    return h("div", h("span.soft.clip", { title: name }, label ?? name), value);
  });
  return [h("div.labels", labels), plot, h("div.caption", caption, controls)];
}
