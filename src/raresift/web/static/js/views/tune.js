// Tuning: the policy, and the threshold beside the model's settings.

import { h } from "../dom.js";
import { policyList } from "../policy_list.js";
import { settingsForm } from "../settings_form.js";
import { thresholdForm } from "../threshold_form.js";

export function tuneView() {
  const policy = policyList();
  const threshold = thresholdForm();
  const settings = settingsForm();
  return {
    element: h("div.tune", policy.element, threshold.element, settings.element),
    enter: () => Promise.all([policy.reload(), threshold.reload(), settings.reload()]),
    leave: settings.forget,
    watch: (state, own) => own && Promise.all([policy.reload(), threshold.reload()]),
  };
}
