// The incidents in a list, and the chosen one beside it.

import { get } from "../api.js";
import { h, redraw } from "../dom.js";
import { count, plural } from "../format.js";
import { drawIncident, statusChip, whereIn } from "../incident.js";
import { toast } from "../messages.js";
import { searchField, wholeNumbers } from "../search_field.js";
import { session } from "../session.js";
import { slotFor } from "../slot.js";
import { onUndo } from "../verdicts.js";
import { empty, load, pager, staleNotice } from "../widgets.js";

const STATUSES = {
  all: "All flagged",
  confirmed: "Confirmed",
  suspected: "Suspected",
  novel: "Novel",
  dismissed: "Dismissed",
  unflagged: "No longer flagged",
};
const EPISODE = "episode:"; // how the id of one begins

export function incidentsView() {
  const query = { status: "all", search: "", page: 0 };
  const list = h("div.incident-list");
  const summary = h("p.soft.small");
  const latest = h("p.soft.small.latest");
  const stale = staleNotice(() => reload());
  const slot = slotFor((incident, selection) => drawIncident(incident, selection, { outdated: () => reload(), committed, saved }), {
    frame: "div.stack",
    movedOn: "This incident stays for what you have begun on it.",
  });
  const detail = h("div.box.incident-detail", slot.placeholder);
  let listed = [];
  let chosen; // the id of an incident, or until the list is there, of an episode in it
  let judgedIn; // the incident of which only an episode has just been judged
  let revision = Infinity;
  let intake; // of the rows that the list was made from

  onUndo(({ id }) => element.checkVisibility() && (chosen = id));

  /** After an episode, the rest of its incident is next. After all of an incident, the one below it. */
  function committed({ id, episodes }, episode) {
    const place = episodes.findIndex((each) => each.id === episode?.id);
    const neighbour = episode && (episodes[place + 1] ?? episodes[place - 1]);
    chosen = neighbour?.id ?? listed[listed.indexOf(id) + 1] ?? id;
    judgedIn = neighbour && id;
  }

  function saved(tag, what, disputed) {
    if (!disputed) toast(`Tagged ${what} as ${tag}. U takes it back.`);
  }

  /**
   * `chosen` stays if it is still there. Otherwise the one that took its place is next, but only if the person
   * `asked`: in the background the list changes, and the incident on the screen stays.
   */
  function reload(change, asked = true) {
    if (!asked && list.ariaBusy === "true") return undefined; // it would overtake what the person asked for
    const wanted = !change && chosen;
    const place = change ? 0 : Math.max(listed.indexOf(chosen), listed.indexOf(slot.shownId()), 0);
    Object.assign(query, change);
    [revision, stale.hidden, intake] = [Infinity, true, session.state.intake];
    if (asked) slot.expectNext();
    const [before, within] = [chosen, judgedIn];
    judgedIn = undefined;
    return load(
      list,
      async () => {
        const sent = JSON.stringify(query);
        const found = await get("incidents", { ...query, ...(wanted && { showing: wanted }) });
        if (sent !== JSON.stringify(query)) return null;
        [query.page, revision] = [found.page, found.revision];
        listed = found.incidents.map(({ id }) => id);
        drawSummary(found);
        const stays = found.showing ?? [chosen, within].find((id) => listed.includes(id));
        const episode = stays && wanted && wanted.startsWith(EPISODE) ? wanted : undefined;
        const isFree = asked || !chosen;
        if (chosen === before && (isFree || stays === chosen)) {
          if (within && !stays) showGone(within);
          else choose(stays ?? listed[Math.min(place, listed.length - 1)], asked, episode);
        }
        return [h("div.scroll", found.incidents.map(item)), found.total > 0 && pager(found, (page) => reload({ page }))];
      },
      { keepScroll: !change, anchor: "[aria-current]" },
    );
  }

  /** The latest one may be on another page, or above what is scrolled to. */
  function drawSummary(found) {
    const link = (status, number) =>
      h("button.link", { onclick: () => showStatus(status) }, `${count(number)} ${STATUSES[status].toLowerCase()}`);
    const others = Object.entries(found.others)
      .filter(([status, number]) => number && status !== query.status)
      .map(([status, number]) => [" ", link(status, number)]);
    const { id, when, entities } = found.latest ?? {};
    function turnTo() {
      chosen = id;
      reload();
    }
    redraw(summary, [inWords(found), found.others, query.status], () => [inWords(found), others]);
    redraw(latest, [id, when, entities], () =>
      id && ["Latest: ", h("button.link.clip", { onclick: turnTo, title: when }, whereIn(found.latest) || when)],
    );
  }

  function showStatus(status) {
    statuses.value = status;
    reload({ status, page: 0 });
  }

  function item(incident) {
    const open = () => incident.id !== chosen && choose(incident.id, true);
    return h(
      "button.incident-item",
      { "data-stop": incident.id, "aria-current": incident.id === chosen || null, "data-follows": true, onclick: open },
      h("span.bar", statusChip(incident.status), h("span", incident.when)),
      incident.entities.length > 0 && h("b.uncut", whereIn(incident)),
      h("span.soft.small.reason", incident.reason),
    );
  }

  function choose(id, asked, selected) {
    chosen = id;
    for (const each of list.querySelectorAll(".incident-item"))
      each.ariaCurrent = each.dataset.stop === id ? "true" : null;
    if (asked) requestAnimationFrame(() => list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" }));
    slot.fetch(async () => id && get("incident", { id }), asked, { message: nothingHere(query), selected });
  }

  // Another incident, with all of it chosen, would take the verdict that was meant for the next episode.
  function showGone(id) {
    chosen = id;
    const message = empty("The rest of this incident has left the list", "Press J for the next one.");
    slot.fetch(async () => null, true, { message });
  }

  const search = searchField("Find incidents", (words) => reload({ search: words, page: 0 }), { placeholder: "Search" });
  const statuses = h(
    "select",
    {
      "aria-label": "Incidents to show",
      onchange: () => showStatus(statuses.value),
      "data-few": true,
    },
    Object.entries(STATUSES).map(([value, text]) => h("option", { value }, text)),
  );
  const side = h("section.box.stack", h("h1", "Incidents"), summary, latest, h("div.bar", search.element, statuses), stale, list);
  const element = h("div.incidents", side, detail);
  return {
    element,
    enter: () => reload(),
    refresh: (state, own) => reload(undefined, own),
    watch(state, own) {
      if (own || state.intake !== intake) reload(undefined, own);
      else stale.hidden = state.revision <= revision;
    },
    /** The next `enter()` shows this episode, whatever was sought before. */
    aimAt(episode) {
      Object.assign(query, { status: "all", search: "" });
      [statuses.value, search.input.value, chosen] = ["all", "", EPISODE + episode];
    },
  };
}

function inWords({ counts, short_runs }) {
  const parts = Object.entries(counts).map(([status, number]) => `${count(number)} ${status}`);
  const short = short_runs ? ` Left out: ${plural(short_runs, "event row")} in very short runs.` : "";
  return `${parts.join(", ")}.${short}`;
}

const nothingHere = ({ status, search }) =>
  status === "all" && !search.trim()
    ? empty("No incident so far", "No row is an event or novel. Tag cards until one is an event.")
    : empty("No incident here", "None fits this search and choice.", wholeNumbers(search));
