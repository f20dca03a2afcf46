// The right of the top bar: the reviewer's name, the theme, and help.

import { closeButton, fill, h, openDialog } from "./dom.js";
import { guestName } from "./identity.js";
import { detectorNoun, rename, session } from "./session.js";
import { plainText } from "./visible_text.js";

const byId = (id) => document.getElementById(id);

export function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () =>
    (localStorage.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
  function apply() {
    document.documentElement.dataset.theme = localStorage.theme ?? "";
    byId("theme").textContent = other() === "dark" ? "Dark" : "Light";
  }
  byId("theme").addEventListener("click", () => {
    localStorage.theme = other();
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

export function setUpHeader() {
  fill(byId("project"), session.project);
  document.title = plainText(`${session.project} · raresift`);
  showName(session.reviewer);
  byId("reviewer").addEventListener("click", askName);
  byId("help").dataset.key = "?";
  byId("help").addEventListener("click", showHelp);
}

function showName(name) {
  Object.assign(fill(byId("reviewer"), name === guestName ? "Add your name" : `Tagging as ${name}`), {
    title: plainText(`Your tags are stored under ${name}. Click to change that.`),
    hidden: false,
  });
}

function askName() {
  const name = h("input", {
    value: session.reviewer === guestName ? "" : session.reviewer,
    placeholder: guestName,
    maxlength: 200,
    "aria-label": "Your name",
    autofocus: true,
  });
  async function onsubmit(event) {
    event.preventDefault();
    await rename(name.value.trim());
    showName(session.reviewer);
    dialog.close();
  }
  const dialog = openDialog(
    "dialog",
    "Who is tagging",
    h(
      "form.stack",
      { onsubmit },
      h("h1", "Who is tagging?"),
      h(
        "p.soft",
        "Your next tags are stored under this name, and this browser remembers it. ",
        "Reviewers with different names get different cards.",
      ),
      h("div.bar", name, h("button.primary", "Use this name")),
    ),
  );
}

function showHelp() {
  const keys = [
    ...session.state.classes.slice(0, 9).map((name, i) => [[i + 1], `Tag as ${name}`]),
    [["0"], "Unsure: the card is put aside and trains nothing"],
    [["U"], "Undo your last verdict in this page"],
    [["N"], "Write a note, which is saved with your verdict"],
    [["F", "D"], `What stands out in the row; all ${detectorNoun()}s`],
    [["T", "L"], "Rows with the same values; the row's alert lines, where it has them"],
    [["G"], "The model's guess, hidden so that it does not steer you"],
    ...(session.state.has_time
      ? [
          [["←", "→"], "Select a stretch of the timeline, to tag at once. Shift narrows it, Esc drops it"],
          [["I", "O"], "In Results: the incidents; the rows. There the arrows choose an episode"],
        ]
      : []),
    [["M"], "More rows like this one, in Explore"],
    [["P"], "A line of the policy: this is always an event, or never one"],
    [["/"], "Search the list"],
    [["J", "K"], "Down and up a list of rows; Enter opens one"],
    [["[", "]"], "The previous and the next page"],
    [
      ["R", "E", "V", "A", "W", "H", "X", "S"],
      "Review, Results, Explore, Audit, Model, Rules, Tune, Second look",
    ],
  ];
  const lines = keys.map(([caps, meaning]) => [
    h(
      "dt",
      caps.map((cap) => [" ", h("kbd", cap)]),
    ),
    h("dd", meaning),
  ]);
  const words =
    "A card is one row, with the reasons why it stands out. Outside a log, your verdict also covers " +
    "rows with the same values. Each tag is saved before the next card appears, so you can " +
    "stop at any time.";
  openDialog(
    "dialog",
    "Help",
    h("div.stack", h("div.bar", h("h1", "Help"), closeButton()), h("p.soft", words), h("dl.keys", lines)),
  );
}
