// One incident: its lanes, its account, and one verdict for all of it or for one episode.

import { fieldElement } from "./alert_card.js";
import { get } from "./api.js";
import { openRow } from "./card.js";
import { clipped, closeButton, fill, h, openDialog, table } from "./dom.js";
import { chance, count, plural } from "./format.js";
import { lanesOf } from "./incident_lanes.js";
import { lineButton, policyButton } from "./policy_dialog.js";
import { decidingLines } from "./policy_line.js";
import { verdictBar } from "./verdicts.js";
import { load, openingRow, pager } from "./widgets.js";

const TONES = { confirmed: "event", suspected: "doubt", novel: "why" };

export const statusChip = (status) => h(`span.chip.${TONES[status]}`, status);

export const whereIn = ({ entities, more_entities }) =>
  entities.join(", ") + (more_entities ? ` and ${count(more_entities)} more` : "");

/** `committed(reply, isWhole)` runs before the page hears of the new state, and `saved` after. */
export function incidentElement(incident, { extra, outdated, committed, saved }) {
  let target = incident;
  const what = () => (target === incident ? "this incident" : `episode ${target.number}`);
  const reach = h("span.reach.soft");

  function select(episode) {
    target = episode && episode !== target ? episode : incident;
    for (const part of element.querySelectorAll("[data-episode]"))
      part.classList.toggle("chosen", part.dataset.episode === target.id);
    for (const button of element.querySelectorAll(".account .number-button"))
      button.ariaPressed = button.closest("[data-episode]").dataset.episode === target.id;
    element.querySelector(".account .chosen")?.scrollIntoView({ block: "nearest" });
    const rows = plural(target.rows, "row");
    fill(reach, `Your verdict covers ${target === incident ? "this whole incident" : `only ${what()}`}: ${rows}.`);
  }

  const { episodes, more_episodes, fields } = incident;
  const targets = [incident, ...episodes];
  const step = (by) => select(targets.at((targets.indexOf(target) + by) % targets.length));
  const stepper = (key, cap, label, by) =>
    h("button.quiet", { "data-key": key, "aria-label": label, onclick: () => step(by) }, h("kbd", cap));
  const account = h(
    "section.account",
    h(
      "div.bar",
      h("h2", "What happened"),
      episodes.length > 1 && [
        h("span.soft.small.push", "Choose an episode"),
        stepper("arrowleft", "←", "Previous episode", -1),
        stepper("arrowright", "→", "Next episode", 1),
      ],
    ),
    h(
      "ol",
      episodes.map((episode) => episodeElement(episode, incident, select)),
    ),
    more_episodes > 0 && h("p.soft", `And ${plural(more_episodes, "later episode")}. “raresift explain” tells all.`),
  );
  const bar = verdictBar(
    { id: incident.id, tags: [] },
    {
      request: ({ tag, note }) => ["incident-verdict", { id: target.id, seen: target.version, tag, note }],
      committed: (reply) => committed(reply, target === incident),
      saved: (tag, stretch, { disputed }) => saved(tag, what(), disputed),
      outdated,
      unsure: false,
      extra: [extra, reach],
    },
  );
  const element = h(
    "article.story",
    { "aria-label": "Incident", "data-incident-id": incident.id },
    h(
      "header",
      h("div.bar", statusChip(incident.status), h("h1", incident.when), h("span.soft.push", incident.basis)),
      incident.entities.length > 0 && h("p", h("b", whereIn(incident))),
      decidingLines(incident.decided),
      episodes.length > 1 && h("p", incident.reason),
      h("div.bar.small", h("p.soft", incident.id), policyButton("button.link.push", incident)),
    ),
    h(
      "div.panel",
      { tabindex: -1 },
      h("div.picture", lanesOf(incident, select, openRow), fields.length > 0 && fieldsElement(incident)),
      account,
    ),
    bar,
  );
  select();
  return element;
}

function episodeElement(episode, incident, select) {
  const { id, number, status, entity, brief_when, moves, rows, rows_read, links, peak_id } = episode;
  const choose = { "aria-label": `Choose episode ${number}`, onclick: () => select(episode) };
  return h(
    "li",
    { "data-episode": id },
    h("button.number-button", choose, number),
    h(
      "div",
      h(
        "div.bar",
        h("span.soft", brief_when),
        entity !== null && h("b", entity),
        status !== incident.status && statusChip(status),
      ),
      h(
        "ul.moves",
        moves.map((words) => h("li", words)),
      ),
      links.map(({ to, words }) => h("p.soft.small", `Linked to ${to}: ${words}.`)),
      h(
        "p.small",
        rows > 1 && [h("button.link", { onclick: () => showRows(episode) }, plural(rows, "row")), " · "],
        h("button.link", { onclick: () => openRow(peak_id) }, rows > 1 ? "Open the clearest" : "Open its row"),
        h("span.soft", ` · ${count(rows_read)} read`),
      ),
    ),
  );
}

const fieldsElement = ({ fields, within }, told = new Set()) =>
  h(
    "section.telling-values",
    h("h2", "Telling values"),
    fields.map(({ kind, line, fields }) =>
      h(
        "div.small",
        h("b", kind),
        lineButton(line, kind, within),
        h("dl.fields", fields.map((field) => fieldElement(field, false, told, { ...within, ...line }))),
      ),
    ),
  );

function showRows({ id, number, when }) {
  const body = h("div.stack");
  const line = (row) =>
    openingRow(
      row.id,
      openRow,
      h("td", row.time),
      h("td.soft", row.how),
      h("td.number", row.probability !== null && chance(row.probability)),
      clipped("td.rest", row.reason),
    );
  const turnTo = (page) =>
    load(body, async () => {
      const found = await get("incident-rows", { id, page });
      const headings = ["Row", "Time", "Basis", h("th.number", "Probability"), "Reason"];
      return [h("div.scroll", table("table", headings, found.rows.map(line))), pager(found, turnTo)];
    });
  const title = `Episode ${number}, ${when}`;
  openDialog("dialog.episode-rows", title, h("div.stack", h("div.bar", h("h1", title), closeButton()), body));
  turnTo(0);
}
