// The network as a tree, and the detectors ranked by how they tell events apart.

import { get } from "../api.js";
import { chart, h } from "../dom.js";
import { capital, plural } from "../format.js";
import { detectorNoun } from "../session.js";
import { empty, load, staleNotice } from "../widgets.js";

const FEW = 20;
const MANY = 200;

export function networkView() {
  const body = h("div.stack");
  const stale = staleNotice(reload);
  let most = FEW;
  let revision = Infinity;

  function reload() {
    [revision, stale.hidden] = [Infinity, true];
    return load(body, async () => {
      const network = await get("network", { most });
      revision = network.revision;
      if (!network.detectors)
        return h("div.box", empty("The model has learned nothing yet", "It begins once you have tagged an event."));
      if (!network.shown)
        return h(
          "div.box",
          empty(`No ${detectorNoun()} tells events apart`, "None has unusual values more often in the event rows."),
        );
      return [h("div.halves", ranking(network), tree(network)), network.telling > FEW && extent(network)];
    });
  }

  function extent({ shown, detectors }) {
    function onclick() {
      most = most === FEW ? MANY : FEW;
      reload();
    }
    const text = shown < detectors ? `The ${shown} most telling of ${plural(detectors, detectorNoun())}. ` : "";
    return h(
      "p.soft",
      text,
      h("button.link", { onclick, "data-stop": "extent" }, most === FEW ? "Show more" : "Show fewer"),
    );
  }

  return {
    element: h("div.stack", stale, body),
    enter: reload,
    watch: (state) => (stale.hidden = state.revision <= revision),
  };
}

function ranking(network) {
  return h(
    "section.box.stack",
    h("h2", "What tells events apart"),
    h(
      "p.soft.small",
      `The rows labelled as events, by you or the model, against the rest. A ${detectorNoun()} counts only for ` +
        "unusual values that are commoner in event rows. Events are rare, so even the best tell little alone.",
    ),
    chart(network.ranking, `${capital(detectorNoun())}s ranked by how they tell events apart`),
  );
}

function tree(network) {
  const dotted = network.has_gaps ? ` A dotted link passes through ${detectorNoun()}s that are not shown.` : "";
  return h(
    "section.box.stack",
    h("h2", "What goes together"),
    h(
      "p.soft.small",
      `The model judges each ${detectorNoun()} in the light of the one that it hangs from.${dotted}`,
    ),
    chart(network.tree, "What goes together, as a tree"),
  );
}
