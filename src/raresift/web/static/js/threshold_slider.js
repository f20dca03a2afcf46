// A threshold to drag over the novelty ECDF, or to move with the arrow keys.

import { chart, h } from "./dom.js";
import { percent, score } from "./format.js";

const STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -20,
  PageUp: 20,
  Home: -1e9,
  End: 1e9,
};

/** Calls `moved(stop)` at once and after every move. */
export function thresholdSlider({ chart: svg, frame, stops, rows }, start, moved) {
  const share = (pixels, of) => `${(100 * pixels) / of}%`;
  const [width, height] = [frame.left + frame.width + frame.right, frame.top + frame.height + frame.bottom];
  const grip = h("span.grip");
  const dismissed = h("div.dismissed", grip);
  let at;

  function moveTo(index) {
    at = Math.min(Math.max(index, 0), stops.length - 1);
    const stop = stops[at];
    dismissed.style.width = `${100 * stop.place}%`;
    grip.textContent = `‹ ${score(stop.novelty)} ›`;
    plot.ariaValueNow = stop.novelty;
    plot.ariaValueText = `${score(stop.novelty)}, which sets aside ${percent(stop.set_aside / rows)} of rows`;
    moved(stop);
  }

  function nearest(distance) {
    return stops.reduce((best, stop, i) => (distance(stop) < distance(stops[best]) ? i : best), 0);
  }

  function drag({ clientX }) {
    const box = plot.getBoundingClientRect();
    moveTo(nearest(({ place }) => Math.abs(place - (clientX - box.left) / box.width)));
  }

  const plot = h(
    "div.plot",
    {
      role: "slider",
      tabindex: 0,
      "aria-label": "Threshold",
      "aria-valuemin": 0,
      "aria-valuemax": stops.at(-1).novelty,
      style: {
        left: share(frame.left, width),
        top: share(frame.top, height),
        width: share(frame.width, width),
        height: share(frame.height, height),
      },
      onpointerdown(event) {
        plot.setPointerCapture(event.pointerId);
        drag(event);
      },
      onpointermove: (event) => plot.hasPointerCapture(event.pointerId) && drag(event),
      onkeydown(event) {
        if (!(event.key in STEPS)) return;
        event.preventDefault();
        moveTo(at + STEPS[event.key]);
      },
    },
    dismissed,
  );
  const moveToScore = (wanted) => moveTo(nearest(({ novelty }) => Math.abs(novelty - wanted)));
  moveToScore(start);
  return {
    element: h("div.ecdf", chart(svg, "The share of rows at or below each novelty"), plot),
    moveToScore,
  };
}
