// The filters of Explore: the usual ones as fields that are always there, and any other as a chip.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { session } from "./session.js";

const TESTS = {
  is: "is",
  "is not": "is not",
  contains: "contains",
  lacks: "does not contain",
  from: "is at least",
  to: "is at most",
  "is filled": "is filled",
  "is empty": "is empty",
};
const takesValue = (test) => !["is filled", "is empty"].includes(test);

export const columnOptions = (columns) =>
  [...Map.groupBy(columns, ({ group }) => group)].map(([label, members]) =>
    h(
      "optgroup",
      { label },
      members.map(({ name }) => h("option", { value: name }, name)),
    ),
  );

let lists = 0;

/** A field that offers the commonest values of `columnOf()`, once it has the focus. */
function suggesting(columnOf, attributes) {
  const list = h("datalist", { id: `values-${++lists}` });
  async function onfocus() {
    const values = await get("explore/values", { column: columnOf() }).catch(() => []);
    fill(
      list,
      values.map((value) => h("option", { value }, value)),
    );
  }
  return [h("input", { list: list.id, maxlength: 1000, onfocus, ...attributes }), list];
}

/** `changed()` is called whenever `filters()` gives something new. `kept` is what `state()` gave earlier. */
export function exploreFilters(changed, kept = { chosen: {}, added: [] }) {
  const [usual, chips] = [h("div.bar"), h("div.bar", { hidden: true })];
  const adder = h("form.bar", { hidden: true });
  let { chosen, added } = kept; // `chosen` has each usual field's text, by its name
  let [fields, drawn] = [[], null];

  function choose(name, input) {
    chosen[name] = input.value;
    changed();
  }

  function menu(name, choices) {
    const options = [
      h("option", { value: "" }, `Any ${name.toLowerCase()}`),
      choices.map(([text], i) => h("option", { value: `${i} ${text}` }, text)),
    ];
    const input = h("select", { "aria-label": name, onchange: () => choose(name, input) }, options);
    input.value = chosen[name] ?? "";
    input.selectedIndex = Math.max(input.selectedIndex, 0);
    const filter = () => choices[input.selectedIndex - 1]?.[1];
    return { element: input, filter, clear: () => (input.selectedIndex = 0) };
  }

  function typed(label, column, test, placeholder) {
    const onchange = () => input.value !== (chosen[test] ?? "") && choose(test, input);
    function onkeydown({ key }) {
      if (key !== "Enter") return;
      input.blur();
      onchange(); // Firefox may report no change on this blur
    }
    const [input, list] = suggesting(() => column, { placeholder, onchange, onkeydown });
    input.value = chosen[test] ?? "";
    const filter = () => input.value.trim() && { column, test, value: input.value };
    const element = h("label.field", h("span.soft.clip", label), input, list);
    return { element, filter, clear: () => (input.value = "") };
  }

  function drawChips() {
    function chip(filter) {
      const { column, test, value } = filter;
      const text = `${column} ${TESTS[test]} ${value}`.trim();
      function onclick() {
        added = added.filter((other) => other !== filter);
        drawChips();
        changed();
      }
      return h("button.filter", { onclick, "aria-label": `Remove: ${text}` }, h("span.clip", text), "×");
    }
    fill(chips, added.map(chip)).hidden = !added.length;
  }

  function drawAdder(columns) {
    const column = h("select", { "aria-label": "Column" }, columnOptions(columns));
    const test = h(
      "select",
      { "aria-label": "Test", onchange: () => (value.disabled = !takesValue(test.value)) },
      Object.entries(TESTS).map(([value, text]) => h("option", { value }, text)),
    );
    const [value, list] = suggesting(() => column.value, { "aria-label": "Value", required: true });
    adder.onsubmit = (event) => {
      event.preventDefault();
      added.push({ column: column.value, test: test.value, value: value.disabled ? "" : value.value });
      [value.value, adder.hidden] = ["", true];
      drawChips();
      changed();
    };
    fill(adder, column, test, value, list, h("button.primary", "Add"));
  }

  function offer(choices) {
    const { columns, time, entity, counts_steps, has_policy } = choices;
    const { classes } = session.state;
    drawAdder(columns);
    const key = JSON.stringify([time, entity, classes, has_policy]);
    if (key === drawn) return;
    drawn = key;
    const each = (column, values) => values.map((value) => [value, { column, test: "is", value }]);
    const example = counts_steps ? "step" : "YYYY-MM-DD hh:mm";
    fields = [
      menu("Label", [
        ...each("label", classes),
        ...["ambiguous", "novel"].map((column) => [column, { column, test: "is", value: "true" }]),
      ]),
      menu("Tag", [
        ["not tagged", { column: "tag", test: "is empty" }],
        ["tagged", { column: "tag", test: "is filled" }],
        [
          "tagged by me",
          {
            column: "reviewer",
            test: "is",
            get value() {
              return session.reviewer;
            },
          },
        ],
        ...each("tag", [...classes, "unsure"]).map(([name, filter]) => [`tagged ${name}`, filter]),
      ]),
      has_policy &&
        menu("Policy", [
          ...each("policy_action", ["always", "never", "partly never"]).map(([name, filter]) => [`policy: ${name}`, filter]),
          ["no policy line", { column: "policy_action", test: "is empty" }],
        ]),
      entity && typed(entity, entity, "is", "any"),
      time && typed("From", time, "from", example),
      time && typed("To", time, "to", example),
    ].filter(Boolean);
    function onclick() {
      adder.hidden = !adder.hidden;
      adder.firstChild.focus();
    }
    fill(
      usual,
      fields.map(({ element }) => element),
      h("button", { onclick }, "Filter by a column"),
    );
  }

  drawChips();
  return {
    element: [usual, adder, chips],
    offer,
    state: () => ({ chosen, added }),
    filters: () => [...fields.map(({ filter }) => filter()).filter(Boolean), ...added],
    clear(only) {
      for (const { clear } of fields) clear();
      [chosen, added] = [{}, only ? [only] : []];
      drawChips();
    },
  };
}
