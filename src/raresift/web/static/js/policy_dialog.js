// Changing the policy. A change can be saved only while its preview is on the screen.

import { OUT_OF_DATE, post } from "./api.js";
import { closeButton, h, openDialog, table } from "./dom.js";
import { count, percent, plural } from "./format.js";
import { toast } from "./messages.js";
import { CELLS, actionChip, conditions } from "./policy_line.js";
import { session, write } from "./session.js";
import { pauseVerdicts } from "./verdicts.js";
import { meant, visible } from "./visible_text.js";
import { load } from "./widgets.js";

const TYPING_MS = 400;
const MEANINGS = { never: "set aside, and no part of what is usual", always: "an event, and sent" };
const HINTS = {
  entity: "any",
  kind: "any",
  field: "any",
  value: "any; or a range, 203.0.113.0/24",
  severity: "this or graver",
  note: "why; shown in the reason",
};

/** `change()` gives the request, or null while there is nothing to preview. */
function changeDialog(title, saveLabel, change, fields) {
  const outcome = h("div.stack.outcome", { "aria-live": "polite" });
  const saveButton = h("button.primary", { disabled: true }, saveLabel);
  let shown = null; // the policy that the preview on the screen was made of
  let turn = 0;
  let typing;

  function outdate() {
    clearTimeout(typing);
    [shown, saveButton.disabled] = [null, true];
    return ++turn;
  }

  async function preview() {
    const [mine, asked] = [outdate(), change()];
    let seen = null;
    await load(outcome, async () => {
      if (!asked) return h("p.soft", "Fill in a cell to see what the line matches.");
      const found = await post("policy/preview", asked);
      seen = found.seen;
      return previewOf(found);
    });
    if (mine !== turn || seen === null) return;
    [shown, saveButton.disabled] = [seen, false];
    if (!fields) saveButton.focus();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const seen = shown;
    if (seen === null) return;
    outdate();
    try {
      await write("policy/change", { ...change(), seen }, () => {
        // A card that lies open beneath was made under the old policy.
        for (const dialog of document.querySelectorAll("dialog")) dialog.close();
      });
    } catch (error) {
      toast(`Not saved. ${error.message}${error.status === OUT_OF_DATE ? " Here is a new preview." : ""}`);
      preview();
      return;
    }
    toast("The policy is saved. Tune lists this change, and can take it back.");
  }

  // The Enter that opened the dialog may still be held. A menu would not submit by itself.
  function onkeydown(event) {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input, select")) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  }

  const form = h("form.stack", { onsubmit, onkeydown }, fields, outcome, h("div.bar.saving", saveButton));
  const dialog = openDialog("dialog.policy", title, h("div.stack", h("div.bar", h("h1", title), closeButton()), form));
  dialog.addEventListener("close", () => {
    outdate();
    pauseVerdicts();
  });
  preview();
  return {
    preview,
    previewSoon() {
      outdate();
      outcome.ariaBusy = true;
      typing = setTimeout(preview, TYPING_MS);
    },
  };
}

function previewOf({ added, removed, more_added, more_removed, unit, cautions, examples }) {
  const hits = (number) => plural(number, unit);
  const told = (verb, line) =>
    h(
      "p",
      `${verb} `,
      actionChip(line.action),
      " ",
      conditions(line),
      h("b", `matches ${hits(line.hits)}`),
      line.hits > 0 && ` (${percent(line.share)} of all)`,
    );
  return [
    removed.map((line) => told("Remove", line)),
    more_removed > 0 && h("p.soft", `And ${count(more_removed)} more to remove.`),
    added.map((line) => told("Add", line)),
    more_added > 0 && h("p.soft", `And ${count(more_added)} more to add.`),
    cautions.map((words) => h("p.notice.small", words)),
    examples.rows.length > 0 &&
      h(
        "div.scroll",
        { tabindex: 0, role: "group", "aria-label": "Examples" },
        table(
          "table.small",
          examples.columns,
          examples.rows.map((row) =>
            h(
              "tr",
              row.map((text) => h("td.clip", { title: text }, text)),
            ),
          ),
        ),
      ),
  ];
}

/**
 * Write a line, starting from `line`. `replaces` is the line that it is an edit of. `subjects` are the other
 * lines that a card offers, and `within` has cells that would narrow it to that card.
 */
export function editLine(line, { replaces, subjects = [], within = {} } = {}) {
  const names = [...session.state.policy.cells, "note"];
  const inputs = Object.fromEntries(
    [...new Set([...names, ...CELLS.filter((name) => line[name])])].map((name) => [
      name,
      h("input", {
        value: visible(line[name] ?? ""),
        placeholder: ["start", "end"].includes(name) ? session.state.policy.time : HINTS[name],
        autocomplete: "off",
        spellcheck: name === "note" ? "true" : "false",
        oninput: () => name !== "note" && dialog.previewSoon(),
      }),
    ]),
  );
  const radios = Object.keys(MEANINGS).map((value) =>
    h("input", {
      type: "radio",
      name: "action",
      value,
      checked: value === (line.action ?? "never"),
      onchange: () => dialog.preview(),
    }),
  );
  const chosen = () => radios.find(({ checked }) => checked);

  // A value may itself hold the letters of a code, so one that was offered is sent as it came.
  const offered = [line, within, ...subjects.map((subject) => subject.line)].flatMap(Object.values);
  const exact = (text) => offered.find((value) => typeof value === "string" && visible(value) === text) ?? meant(text);

  function change() {
    const cells = Object.fromEntries(Object.entries(inputs).map(([name, { value }]) => [name, exact(value)]));
    if (!CELLS.some((name) => cells[name]?.trim())) return null;
    return { add: [{ action: chosen().value, ...cells }], remove: replaces ? [replaces] : [] };
  }

  function cell([name, input]) {
    function narrow() {
      input.value = visible(within[name]);
      input.focus();
      dialog.preview();
    }
    const offer = { type: "button", title: within[name], onclick: narrow };
    return h(
      "div.cell",
      h("label", h("span.soft.small", name[0].toUpperCase() + name.slice(1)), input),
      within[name] ? h("button.link.small", offer, `only this ${name}`) : null,
    );
  }

  function chooseSubject() {
    const { line: wanted } = subjects[about.selectedIndex];
    for (const name of ["entity", "kind", "field", "value"])
      if (inputs[name]) inputs[name].value = visible(wanted[name] ?? "");
    dialog.previewSoon();
  }
  const about =
    subjects.length > 1 &&
    h(
      "select",
      { onchange: chooseSubject },
      subjects.map(({ words }) => h("option", words)),
    );

  const dialog = changeDialog(replaces ? "Edit a policy line" : "Add a policy line", "Save the line", change, [
    about && h("label.about", h("span.soft.small", "About"), about),
    h(
      "div.actions",
      { role: "radiogroup", "aria-label": "Action" },
      radios.map((radio) => h("label", radio, " ", h("b", radio.value), h("span.soft", ` ${MEANINGS[radio.value]}`))),
    ),
    h("div.cells", Object.entries(inputs).map(cell)),
    h("p.soft.small", "A line matches where all of its filled cells do. * and ? are wildcards; [*] is the sign itself."),
  ]);
  (about || chosen()).focus();
}

export const removeLine = (line) =>
  changeDialog("Remove a policy line", "Remove the line", () => ({ remove: [line] }));

export const takeBack = (number) =>
  changeDialog("Take a change back", "Take it back", () => ({ take_back: number }));

/** Beside a value: opens the line that is about it. */
export const lineButton = (line, words, within) =>
  line
    ? h(
        "button.to-policy",
        {
          "aria-label": `Policy line for ${words}`,
          title: "Always or never flag this",
          onclick: () => editLine(line, { within }),
        },
      )
    : null;

export function columnButton({ subjects, within }, name) {
  const subject = subjects?.find(({ column }) => column === name);
  return subject && lineButton(subject.line, subject.words, within);
}

/** For a whole card or incident: opens the first of its `subjects`, and offers the others. */
export const policyButton = (selector, { subjects, within }) =>
  subjects?.length > 0 &&
  h(
    selector,
    { "data-key": "p", onclick: () => editLine(subjects[0].line, { subjects, within }) },
    "Always or never ",
    h("kbd", "P"),
  );
