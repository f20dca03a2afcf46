// The incidents in a list, and the chosen one beside it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { giveKeysBack } from "../focus.js";
import { count, plural } from "../format.js";
import { drawIncident, statusChip, whereIn } from "../incident.js";
import { toast } from "../messages.js";
import { slotFor } from "../slot.js";
import { onUndo } from "../verdicts.js";
import { empty, load, pager, staleNotice } from "../widgets.js";

const STATUSES = { all: "All", confirmed: "Confirmed", suspected: "Suspected", novel: "Novel" };
const TYPING_MS = 200;
const EPISODE = "episode:"; // how the id of one begins

export function incidentsView() {
  const query = { status: "all", search: "", page: 0 };
  const list = h("div.incident-list");
  const summary = h("p.soft.small");
  const stale = staleNotice(() => reload());
  const slot = slotFor((incident, selection) => drawIncident(incident, selection, { outdated: () => reload(), committed, saved }), {
    frame: "div.stack",
    movedOn: "This incident stays for what you have begun on it.",
  });
  const detail = h("div.box.incident-detail", slot.placeholder);
  let listed = [];
  let chosen; // the id of an incident, or until the list is there, of an episode in it
  let revision = Infinity;
  let typing;

  onUndo(({ id }) => element.checkVisibility() && (chosen = id));

  /** After an episode, the rest of its incident is next. After all of an incident, the one below it. */
  function committed({ id, episodes }, episode) {
    const place = episodes.findIndex((each) => each.id === episode?.id);
    const neighbour = episode && (episodes[place + 1] ?? episodes[place - 1]);
    chosen = neighbour?.id ?? listed[listed.indexOf(id) + 1] ?? id;
  }

  function saved(tag, what, disputed) {
    const differs = `Another tag differs on ${plural(disputed, "row")}; see Second look. `;
    toast(`Tagged ${what} as ${tag}. ${disputed ? differs : ""}U takes it back.`);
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
    [revision, stale.hidden] = [Infinity, true];
    if (asked) slot.expectNext();
    const before = chosen;
    return load(
      list,
      async () => {
        const sent = JSON.stringify(query);
        const found = await get("incidents", { ...query, ...(wanted && { showing: wanted }) });
        if (sent !== JSON.stringify(query)) return null;
        [query.page, revision] = [found.page, found.revision];
        listed = found.incidents.map(({ id }) => id);
        summary.textContent = inWords(found);
        const stays = found.showing ?? (listed.includes(chosen) ? chosen : undefined);
        const episode = found.showing && wanted.startsWith(EPISODE) ? wanted : undefined;
        const isFree = asked || !chosen;
        if (chosen === before && (isFree || stays === chosen))
          choose(stays ?? listed[Math.min(place, listed.length - 1)], asked, episode);
        return [h("div.scroll", found.incidents.map(item)), found.total > 0 && pager(found, (page) => reload({ page }))];
      },
      { keepScroll: !change },
    );
  }

  function item(incident) {
    const open = () => incident.id !== chosen && choose(incident.id, true);
    return h(
      "button.incident-item",
      { "data-stop": incident.id, "aria-current": incident.id === chosen || null, onclick: open, onfocus: open },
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

  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Find incidents",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => reload({ search: search.value, page: 0 }), TYPING_MS);
    },
    onkeydown: ({ key }) => key === "Enter" && giveKeysBack(search),
  });
  const statuses = h(
    "select",
    {
      "aria-label": "Incidents to show",
      onchange() {
        reload({ status: statuses.value, page: 0 });
      },
      "data-few": true,
    },
    Object.entries(STATUSES).map(([value, text]) => h("option", { value }, text)),
  );
  const side = h("section.box.stack", h("h1", "Incidents"), summary, h("div.bar", search, statuses), stale, list);
  const element = h("div.incidents", side, detail);
  return {
    element,
    enter: () => reload(),
    refresh: (state, own) => reload(undefined, own),
    watch: (state, own) => (own ? reload() : (stale.hidden = state.revision <= revision)),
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
    : empty("No incident here", "None fits this search and choice.");
