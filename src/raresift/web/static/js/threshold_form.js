// Choosing the threshold: what it costs, what it does to the labels, and its two bounds.

import { get } from "./api.js";
import { openRow } from "./card.js";
import { fill, h } from "./dom.js";
import { count, duration, noun, percent, plural, score } from "./format.js";
import { toast } from "./messages.js";
import { previewing } from "./preview.js";
import { session } from "./session.js";
import { thresholdSlider } from "./threshold_slider.js";
import { figure, load } from "./widgets.js";

const EVENTS_LISTED = 8;

export function thresholdForm() {
  const body = h("div.stack");
  let firing = 2;

  const reload = (start) =>
    load(body, async () => {
      const [choices, settings] = await Promise.all([
        get("thresholds", { reviewer: session.reviewer, firing }),
        get("settings"),
      ]);
      return form(choices, settings.threshold_is_set, start ?? (choices.binding ? choices.threshold : 0));
    });

  function form(choices, isSet, start) {
    const effects = h("div.stack");
    const preview = previewing("Save threshold", () => toast("The threshold is saved."));
    const previewOf = (threshold) => preview.show({ threshold });
    const previewButton = h("button", { onclick: () => previewOf(chosen) }, "Preview threshold");
    let chosen;
    const slider = thresholdSlider(choices, start, (stop) => {
      chosen = stop.novelty;
      preview.clear();
      previewButton.disabled = choices.binding && chosen === choices.threshold;
      fill(effects, consequences(stop, choices));
    });
    const bound = (value) => h("button.link", { onclick: () => slider.moveToScore(value) }, score(value));
    const rule = h("input", {
      type: "number",
      min: 1,
      value: firing,
      required: true,
      "aria-label": "Least unusual values",
      "data-stop": "rule",
    });
    rule.addEventListener("change", () => {
      if (!rule.reportValidity()) return;
      firing = rule.valueAsNumber;
      reload(chosen);
    });
    const { lower, upper, binding, threshold } = choices;
    return [
      !binding && h("p", h("b", "No threshold is set. "), withoutThreshold(choices)),
      slider.element,
      effects,
      h(
        "p",
        h("b", "Lower bound. "),
        "If an event has at least ",
        rule,
        " unusual values, ",
        lower === null ? "no row is one." : ["none lies under ", bound(lower), "."],
      ),
      h(
        "p",
        h("b", "Upper bound. "),
        upper === null
          ? "It appears once an event is tagged."
          : ["Above ", bound(upper), ", a tagged event lies under the threshold. Orange ticks mark them."],
      ),
      h(
        "div.bar",
        previewButton,
        isSet && h("button", { onclick: () => previewOf("default") }, "Preview the default"),
        preview.saveButton,
        binding && h("span.soft.small", `Now ${score(threshold)}.`),
      ),
      preview.outcome,
    ];
  }

  const meaning = "Rows under it are dismissed unread. Drag it, or use the arrow keys.";
  return {
    element: h("section.box.stack", h("div.bar", h("h2", "Threshold"), h("span.soft", meaning)), body),
    reload: () => reload(),
  };
}

function withoutThreshold({ rows, set_aside, events }) {
  return events.length
    ? "The model judges every row, and any row can become a card."
    : "Any row can become a card. Until an event is tagged, results leave open only the most novel: " +
        `${plural(rows - set_aside, "row")}.`;
}

function consequences(stop, { rows, events, pace }) {
  const under = events.filter(({ novelty }) => novelty < stop.novelty);
  const seconds = `${Number(pace.seconds.toPrecision(2))} s a card`;
  const links = under
    .slice(0, EVENTS_LISTED)
    .map(({ id }, i) => [i > 0 && ", ", h("button.link", { onclick: () => openRow(id) }, id)]);
  return [
    h(
      "div.figures",
      figure(percent(stop.set_aside / rows), `set aside: ${plural(stop.set_aside, "row")}`),
      figure(count(stop.cards), `unread ${noun(stop.cards, "card")} kept`),
      figure(
        duration(stop.cards * pace.seconds),
        pace.measured ? `at your pace of ${seconds}` : `assuming ${seconds}`,
      ),
    ),
    under.length > 0 &&
      h(
        "p.small.clip",
        `${count(under.length)} of ${plural(events.length, "tagged event")} under it. `,
        "The filter would miss rows like ",
        links,
        under.length > EVENTS_LISTED && ` and ${count(under.length - EVENTS_LISTED)} more`,
        ".",
      ),
    h("p.soft.small", "Tagged rows keep their tags. The preview counts the other rows whose label changes."),
  ];
}
