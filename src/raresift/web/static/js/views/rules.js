// The rules that flag events or suppress noise. Each opens to its SQL and its rows.

import { download, get } from "../api.js";
import { openRow } from "../card.js";
import { h, table } from "../dom.js";
import { count } from "../format.js";
import { toast } from "../messages.js";
import { session } from "../session.js";
import { undoButton } from "../verdicts.js";
import { load, openingRow, pager, staleNotice, tagChip, textCells, verdictChip } from "../widgets.js";

const TAGS = { rows: "Rows", tagged_events: "Tagged as events", tagged_normal: "Tagged as normal" };
const FLAG_FIGURES = { ...TAGS, labelled_events: "Labelled as events" };
const NOISE_FIGURES = { ...TAGS, lines: "Lines saved" };
const DOWNLOADS = { yml: ["Download Sigma rules", "rules"], sql: ["Download the model as SQL", "model"] };

export function rulesView() {
  const body = h("div.stack.rules");
  const stale = staleNotice(reload);
  const opened = new Map(); // a rule's id, to the page of its rows
  const redraws = new Map(); // a listed rule's id, to what draws its rows again
  let revision = Infinity;
  let tagsDrawn;

  function reload() {
    [revision, stale.hidden] = [Infinity, true];
    return load(body, async () => {
      const { flags, noise, coverage, limits, savings, can_export, ...book } = await get("rules");
      revision = tagsDrawn = book.revision;
      redraws.clear();
      const downloads = Object.keys(DOWNLOADS).filter((ending) => can_export[ending]);
      return [
        section("Rules that flag events", `${coverage} ${limits}`, flags, FLAG_FIGURES, downloads),
        savings ? section("Rules that suppress noise", savings, noise, NOISE_FIGURES, []) : null,
      ];
    });
  }

  function section(title, text, rules, figures, downloads) {
    const headings = ["Rule", ...Object.values(figures).map((name) => h("th.number", name))];
    const lines = rules.map((rule) => ruleLines(rule, Object.keys(figures)));
    return h(
      "section.box.stack",
      h("div.bar", h("h1", title), downloads.map(downloadButton)),
      h("p.soft", text),
      rules.length > 0 && table("table.folding", headings, lines),
    );
  }

  function ruleLines(rule, figures) {
    const rows = h("div.stack");
    const detail = h("tr.behind", h("td", { colspan: figures.length + 1 }, folded(rule.sql), rows));
    const link = h("button.link", { "data-stop": rule.id }, rule.rule);

    function show(page, keepScroll = false) {
      const isOpen = page !== undefined;
      if (isOpen) opened.set(rule.id, page);
      else opened.delete(rule.id);
      [detail.hidden, link.ariaExpanded] = [!isOpen, isOpen];
      const draw = async () => rowsTable(await get("rule-rows", { id: rule.id, page }), show);
      if (isOpen) load(rows, draw, { keepScroll });
    }
    redraws.set(rule.id, () => show(opened.get(rule.id), true));
    show(opened.get(rule.id));
    const cells = figures.map((name) => h("td.number", count(rule[name])));
    const onclick = () => show(detail.hidden ? 0 : undefined);
    return [h("tr.opens", { onclick }, h("td.rule", link), cells), detail];
  }

  return {
    element: h("div.stack", stale, body, h("div.bar", undoButton())),
    enter: reload,
    watch(state) {
      stale.hidden = state.revision <= revision;
      if (state.revision !== tagsDrawn) for (const redraw of redraws.values()) redraw();
      tagsDrawn = state.revision;
    },
  };
}

function folded(sql) {
  const code = h("code", sql);
  const details = h("details", h("summary", "SQL that finds these rows"), code);
  async function onclick() {
    try {
      await navigator.clipboard.writeText(sql);
      toast("Copied the SQL.");
    } catch {
      // A browser may withhold its clipboard, as it does over plain HTTP from another machine.
      details.open = true;
      getSelection().selectAllChildren(code);
      toast("The SQL is selected. Press Ctrl+C to copy it.");
    }
  }
  return h("div.sql", details, h("button", { onclick }, "Copy SQL"));
}

function rowsTable(found, turnTo) {
  const line = (row) =>
    openingRow(
      row.id,
      openRow,
      h("td", row.label && tagChip(row.label)),
      h("td", verdictChip(row)),
      textCells(row.cells),
    );
  const headings = ["Row", "Label", "Tag", ...found.columns];
  return [h("div.scroll", table("table", headings, found.rows.map(line))), pager(found, turnTo)];
}

function downloadButton(ending) {
  const [text, name] = DOWNLOADS[ending];
  const onclick = () =>
    download("rule-download", { ending }, `${session.project}-${name}.${ending}`).catch((error) =>
      toast(error.message),
    );
  return h("button.push", { onclick }, text);
}
