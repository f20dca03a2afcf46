// The level, k and the detector weights. A change is previewed before it can be saved.

import { get } from "./api.js";
import { clipped, fill, h } from "./dom.js";
import { count } from "./format.js";
import { toast } from "./messages.js";
import { previewing } from "./preview.js";
import { searchField } from "./search_field.js";
import { detectorNoun } from "./session.js";
import { load } from "./widgets.js";

const WEIGHTS_SHOWN = 60;

export function settingsForm() {
  const body = h("div");
  const valuesOf = ({ threshold_is_set, ...values }) => JSON.stringify(values);
  let drawn = null;

  // A change to something else, such as the threshold, must not wipe what is being typed here.
  async function reload() {
    if (drawn && drawn === (await get("settings").then(valuesOf, () => null))) return;
    await load(body, async () => {
      const settings = await get("settings");
      drawn = valuesOf(settings);
      return form(settings, reload);
    });
  }
  return { element: h("section.box.stack", h("h2", "Model"), body), reload, forget: () => (drawn = null) };
}

function form(settings, reload) {
  const changes = { weights: Object.create(null) }; // a detector may be called "constructor"
  const previewButton = h("button", { disabled: true }, "Preview");
  const preview = previewing("Save settings", () => {
    toast("The settings are saved.");
    reload();
  });

  function field(label, target, key, value, limits) {
    function oninput(event) {
      target[key] = event.target.value;
      previewButton.disabled = false;
      preview.clear();
    }
    return h("input", {
      type: "number",
      step: "any",
      required: true,
      "aria-label": label,
      value,
      oninput,
      ...limits,
    });
  }

  function onsubmit(event) {
    event.preventDefault();
    preview.show(changes);
  }

  const weights = h("div.weights");
  function weightLines(named) {
    const weightOf = ({ name, weight }) => changes.weights[name] ?? weight;
    const found = named.toSorted((a, b) => (Number(weightOf(a)) === 1) - (Number(weightOf(b)) === 1));
    const line = (d) =>
      h(
        "label.setting",
        clipped("span", d.name),
        d.is_field && h("span.chip.push", "field"),
        field(`Weight of ${d.name}`, changes.weights, d.name, weightOf(d), { min: 0 }),
      );
    const more = found.length - WEIGHTS_SHOWN;
    return [
      found.slice(0, WEIGHTS_SHOWN).map(line),
      more > 0 && h("p.soft.small", `${count(more)} more. Search to find them.`),
    ];
  }
  fill(weights, weightLines(settings.weights));

  const named = (name, meaning) => h("span", h("b", name), h("span.soft.small", meaning));
  const sought = settings.weights.some(({ is_field }) => is_field) ? "Find a kind or a field" : `Find a ${detectorNoun()}`;
  const search = searchField(sought, (search) =>
    load(weights, async () => weightLines((await get("settings", { search })).weights)),
  );
  const paper = settings.method === "paper";
  const level = field("Level", changes, "level", settings.level, { min: 0, max: 1 });
  function resetLevel() {
    [level.value, changes.level, previewButton.disabled] = [settings.default_level, "default", false];
    preview.show(changes);
  }
  return h(
    "form.stack",
    { onsubmit },
    h(
      "div.setting",
      named("Level", "From this probability, a row is an event."),
      settings.level_is_set &&
        h("button.link.push", { type: "button", onclick: resetLevel }, `Back to ${settings.default_level}`),
      level,
    ),
    h(
      "label.setting",
      named("k", paper ? "How much a value's rarity counts." : "Only the paper's method uses it."),
      field("k", changes, "k", settings.k, { min: 0, disabled: !paper }),
    ),
    h(
      "div.setting",
      named("Weights", "1 is neutral, 0 mutes."),
      search.input,
    ),
    weights,
    h("div.bar", previewButton, preview.saveButton),
    preview.outcome,
  );
}
