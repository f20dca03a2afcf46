// Building elements. Text only ever becomes text nodes, so nothing in the data can act as markup.

import { keepingFocus } from "./focus.js";
import { plainText, textNode } from "./visible_text.js";

const DRAWN_ATTRIBUTES = ["title", "placeholder", "label"];

/** h("td.soft.clip", {title: "x"}, "text", child). Absent and false children and attributes are left out. */
export function h(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (DRAWN_ATTRIBUTES.includes(key) && present(value)) element.setAttribute(key, plainText(value));
    else if (key.startsWith("aria-") ? value != null : present(value)) element.setAttribute(key, value);
  }
  return fill(element, ...children);
}

export function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const entry of Object.entries(attributes)) element.setAttribute(...entry);
  return fill(element, ...children);
}

/** All text is drawn through here. */
export function fill(element, ...children) {
  const drawn = element instanceof SVGElement || element.matches("option, title") ? plainText : textNode;
  const given = children.flat(Infinity).filter(present);
  // An option's value would otherwise be its text as drawn.
  if (element.matches("option:not([value])")) element.value = given.join("");
  element.replaceChildren(...given.map((child) => (child instanceof Node ? child : drawn(child))));
  return element;
}

const present = (value) => value != null && value !== false;

const drawnFrom = new WeakMap();

/** Redraw only when the data has changed, so that polling takes away neither focus nor scroll. */
export function redraw(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(element) !== key) keepingFocus(element, () => fill(element, draw()));
  drawnFrom.set(element, key);
}

/** For work that must not hold up the frame that is on its way. */
export const afterPaint = (work) => requestAnimationFrame(() => setTimeout(work));

/** A picture that the server drew. */
export function chart(markup, description) {
  const picture = new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;
  return h("div.chart", { role: "img", "aria-label": description }, picture);
}

export const clipped = (selector, text) => h(`${selector}.clip`, { title: text }, text);

const SHORT_TEXT = 80;

/** A long text is cut short, with a button that shows all of it. */
export function expandable(text) {
  if (text.length <= 1.25 * SHORT_TEXT) return text;
  const start = `${[...text].slice(0, SHORT_TEXT).join("")}…`;
  const shown = h("span", start);
  function onclick() {
    const opens = button.ariaExpanded === "false";
    [button.ariaExpanded, button.textContent] = [opens, opens ? "less" : "more"];
    fill(shown, opens ? text : start);
  }
  const button = h("button.link", { "aria-expanded": false, onclick }, "more");
  return h("span.expandable", shown, " ", button);
}

export function table(selector, headings, rows) {
  const cells = headings.map((heading) => (heading instanceof Node ? heading : h("th", heading)));
  return h(selector, h("thead", h("tr", cells)), h("tbody", rows));
}

/** A modal dialog that removes itself when closed. */
export function openDialog(selector, label, ...children) {
  const dialog = h(selector, { "aria-label": label, onclose: () => dialog.remove() }, ...children);
  dialog.addEventListener("mousedown", ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    const outside = clientX < left || clientX > right || clientY < top || clientY > bottom;
    if (target === dialog && outside) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const closeButton = () =>
  h(
    "button.quiet.push",
    { onclick: (event) => event.target.closest("dialog").close() },
    "Close ",
    h("kbd", "Esc"),
  );
