// An incident on a real time axis: a lane for each entity and, for a series, the columns that moved.
// The server gives every place as a share of the axis.

import { clipped, h, svg } from "./dom.js";
import { plainText } from "./visible_text.js";

const SIZE = 1000; // of a plot's own coordinates
const share = (part) => `${100 * part}%`;
const placed = ([from, to]) => ({ left: share(from), width: share(to - from) });

export function lanesOf({ episodes, marks, plots, ticks }, select, openRow) {
  const grid = () => ticks.map(([at]) => h("i.tick", { style: { left: share(at) } }));
  const band = (episode, ...children) =>
    h(
      `div.episode-band.${episode.status}`,
      { "data-episode": episode.id, style: placed(episode.span) },
      children,
    );

  function lane(entity) {
    const own = (items) => items.filter((item) => item.entity === entity);
    const numbered = (episode) =>
      band(
        episode,
        h("button", { title: episode.reason, tabindex: -1, onclick: () => select(episode) }, episode.number),
      );
    const mark = ({ id, how, span }) =>
      h(`button.row-mark.${how.replace(" ", "-")}`, {
        style: placed(span),
        title: `Row ${id}: ${how}`,
        "aria-label": `Open row ${id}`,
        onclick: () => openRow(id),
      });
    return [
      clipped("div.lane-name", entity ?? ""),
      h("div.track", grid(), own(episodes).map(numbered), own(marks).map(mark)),
    ];
  }

  function plot({ name, low, high, points, line, band: expected }) {
    const picture = svg(
      "svg",
      { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", role: "img", "aria-label": name },
      svg("path", { class: "expected", d: expected }),
      svg("path", { class: "reading", d: line }),
    );
    function nearest({ clientX }) {
      const { left, width } = track.getBoundingClientRect();
      const away = ([at]) => Math.abs(at - (clientX - left) / width);
      return points.reduce((best, point) => (away(point) < away(best) ? point : best));
    }
    function onmousemove(event) {
      const [, id, value] = nearest(event);
      track.title = plainText(`Row ${id}: ${value}`);
    }
    const shaded = episodes.map((episode) => band(episode));
    const track = h("div.track.sensor", { onmousemove, onclick: (e) => openRow(nearest(e)[1]) }, grid(), shaded, picture);
    return [clipped("div.sensor-name", name), h("div.range.soft", h("span", high), h("span", low)), track];
  }

  const entities = [...new Set(episodes.map(({ entity }) => entity))];
  const kinds = [...new Set(marks.map(({ how }) => how))];
  return h(
    "section.lanes",
    { "aria-label": "Lanes" },
    entities.map(lane),
    plots.map(plot),
    h(
      "div.axis.soft",
      ticks.map(([at, label]) => h("span", { style: { left: share(at) } }, label)),
    ),
    h(
      "p.legend.soft",
      kinds.map((how) => h("span", h(`i.row-mark.${how.replace(" ", "-")}`), how)),
      plots.some(({ band }) => band) && h("span", h("i.row-mark.expected"), "expected band"),
      h("span", plots.length ? "Click a plot to open that row." : "Click a mark to open its row."),
    ),
  );
}
