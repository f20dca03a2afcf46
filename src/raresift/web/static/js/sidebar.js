// Beside the card: events found against cards read, and the reviewer's recent verdicts.

import { openRow } from "./card.js";
import { clipped, h, redraw, svg } from "./dom.js";
import { count, noun, plural } from "./format.js";
import { figure, rowName, tagChip } from "./widgets.js";

export function sidebar() {
  const progressBox = h("section.box.stack", { "aria-label": "Progress" });
  const list = h("ul");
  return {
    element: h("aside", progressBox, h("section.box.stack.recent", h("h3", "Your recent verdicts"), list)),
    update({ progress, recent, classes }) {
      redraw(progressBox, progress, () => progressParts(progress));
      redraw(list, [recent, classes], () =>
        recent.length ? recent.map(recentLine) : h("li.soft.small", "They appear here, and can be changed."),
      );
    },
  };
}

function progressParts(progress) {
  const { events, read, along, events_along, imported, curve, dried_up } = progress;
  return [
    h(
      "div.figures",
      figure(count(events), `${noun(events, "event")} found`, events ? "event" : ""),
      figure(count(read), `${noun(read, "card")} read`),
    ),
    along > 0 &&
      h(
        "p.soft.small",
        `${plural(along, "more row")} ${imported ? "from your list of known incidents or from stretches" : "tagged along in stretches"}, `,
        `${count(events_along)} of them as events.`,
      ),
    events > 0 && curve.length > 1 && findsCurve(curve),
    progress.events_look_common &&
      h(
        "p.notice.small",
        "Events look too common for raresift, which is made for rare ones. It may flag far too many rows, ",
        "or miss some. ",
        h("a", { href: "#audit" }, "Check the flagged rows"),
        ". If too many are flagged, tag rows that you know to be normal, and raise the level under Tune.",
      ),
    dried_up
      ? h(
          "p.notice.small",
          "Finds have dried up: more tagging is unlikely to pay. ",
          h("a", { href: "#results" }, "See the results"),
          ", or ",
          h("a", { href: "#audit" }, "check what was missed"),
          ".",
        )
      : h("p.soft.small", advice(progress)),
  ];
}

function advice({ events, rows, cards_waiting }) {
  if (!cards_waiting) return `${plural(rows, "row")} in the project.`;
  if (!events)
    return `The model starts to learn from your first event. The project has ${plural(rows, "row")}.`;
  return "Events found, card by card. Keep going while the line climbs.";
}

// Drawn here and not by the server, because it changes with every key press.
function findsCurve(curve) {
  const [read, found] = curve.at(-1);
  const points = curve.map(([x, y]) => `${x / read},${1 - y / (found || 1)}`).join(" ");
  return svg(
    "svg",
    { class: "curve", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true },
    svg("polygon", { points: `${points} 1,1` }),
    svg("polyline", { points }),
  );
}

function recentLine({ id, seq, rows, tag, note, headline }) {
  const parts = [
    rowName("span", id, rows > 1 && ` and ${count(rows - 1)} more`),
    tagChip(tag),
    clipped("span.soft.small", note ? `“${note}”` : headline),
  ];
  const onclick = () => openRow(id, "f", rows > 1 ? { seq, rows } : undefined);
  return h("li", h("button.line", { "data-stop": id, onclick }, parts));
}
