// Tuning: the threshold beside the model's settings.

import { h } from "../dom.js";
import { settingsForm } from "../settings_form.js";
import { thresholdForm } from "../threshold_form.js";

export function tuneView() {
  const threshold = thresholdForm();
  const settings = settingsForm();
  return {
    element: h("div.tune", threshold.element, settings.element),
    enter: () => Promise.all([threshold.reload(), settings.reload()]),
    leave: settings.forget,
    watch: (state, own) => own && threshold.reload(),
  };
}
