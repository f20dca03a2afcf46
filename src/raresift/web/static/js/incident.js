// One incident: its lanes, its account, and one verdict for all of it or for one episode.

import { fieldElement } from "./alert_card.js";
import { openRow } from "./card.js";
import { fill, h } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { count, plural, who } from "./format.js";
import { lanesOf } from "./incident_lanes.js";
import { showRows, taggedRows } from "./incident_rows.js";
import { lineButton, policyButton } from "./policy_dialog.js";
import { decidingLines } from "./policy_line.js";
import { verdictBar } from "./verdict_bar.js";
import { tagChip } from "./widgets.js";

const TONES = { confirmed: "event", suspected: "doubt", novel: "why", dismissed: "", unflagged: "" };

export const statusChip = (status) => h(`span.chip.${TONES[status]}`, status);

export const whereIn = ({ entities, more_entities }) =>
  entities.join(", ") + (more_entities ? ` and ${count(more_entities)} more` : "");

/**
 * For a slot. `selection.current` is the id of the episode that a verdict is to cover, if it is only one.
 * `committed(incident, episode)` runs before the page hears of the new state, and `saved` after.
 */
export function drawIncident(incident, selection, { outdated, committed, saved }) {
  const chosen = () => incident.episodes.find(({ id }) => id === selection.current);
  const inWords = (episode) => (episode ? `episode ${episode.number}` : "this incident");
  let content, judged;

  function mark() {
    const episode = chosen();
    for (const part of element.querySelectorAll("[data-episode]"))
      part.classList.toggle("chosen", part.dataset.episode === episode?.id);
    for (const button of element.querySelectorAll(".account .number-button"))
      button.ariaPressed = button.closest("[data-episode]").dataset.episode === episode?.id;
    const what = episode ? `only ${inWords(episode)}` : "this whole incident";
    bar.update(undefined, `Your verdict covers ${what}: ${plural((episode ?? incident).rows, "row")}.`);
  }

  function select(episode) {
    selection.current = episode && episode.id !== selection.current ? episode.id : null;
    mark();
    element.querySelector(".account .chosen")?.scrollIntoView({ block: "nearest" });
  }

  function step(by) {
    const targets = [undefined, ...incident.episodes];
    select(targets.at((targets.indexOf(chosen()) + by) % targets.length));
  }

  const bar = verdictBar(incident.id, selection, {
    request(said) {
      const { id, version, held } = (judged = chosen()) ?? incident;
      return ["incident-verdict", { ...said, id, held, seen: version }];
    },
    committed() {
      selection.current = null;
      committed(incident, judged);
    },
    saved: (tag, { disputed }) => saved(tag, inWords(judged), disputed),
    outdated,
    unsure: false,
  });

  function update(fresh) {
    const before = content;
    [incident, content] = [fresh, JSON.stringify(fresh)];
    // One episode must never widen to the whole incident unasked.
    if (selection.current && !chosen()) selection.current = incident.episodes[0]?.id;
    if (content !== before)
      keepingFocus(element, () => {
        fill(header, heading(incident));
        if (incident.episodes.length) {
          fill(picture, lanesOf(incident, select, openRow), incident.fields.length > 0 && fieldsElement(incident));
          fill(account, statementsOf(incident), accountOf(incident, select, step));
        } else {
          fill(picture, statementsOf(incident), rows.element);
          fill(account);
          rows.turnTo();
        }
      });
    mark();
  }

  const rows = taggedRows(incident.id);
  const [header, picture, account] = [h("header"), h("div.picture"), h("section.account")];
  const element = h(
    "article.incident-view",
    { "aria-label": "Incident", "data-incident-id": incident.id },
    header,
    h("div.panel", { tabindex: -1 }, picture, account),
    bar.element,
  );
  update(incident);
  return { element, update };
}

const heading = (incident) => [
  h("div.bar", statusChip(incident.status), h("h1", incident.when), h("span.soft.push", incident.basis)),
  incident.entities.length > 0 && h("p", h("b", whereIn(incident))),
  decidingLines(incident.decided),
  incident.episodes.length !== 1 && h("p", incident.reason),
  h("div.bar.small", h("p.soft", incident.id), policyButton("button.link.push", incident)),
];

const statementsOf = ({ statements }) =>
  statements.length > 0 &&
  h(
    "section.statements",
    h("h2", "Verdicts and notes"),
    h(
      "ul",
      statements.map(({ time, reviewer, tag, note }) =>
        h("li", h("b", who(reviewer)), " ", tagChip(tag), " ", h("span.soft.small", time), " ", note ? h("p", note) : null),
      ),
    ),
  );

function accountOf(incident, select, step) {
  const { episodes, more_episodes } = incident;
  const stepper = (key, cap, label, by) =>
    h("button.quiet", { "data-key": key, "aria-label": label, onclick: () => step(by) }, h("kbd", cap));
  return [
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
  ];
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
