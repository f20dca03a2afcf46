// Where the keys go. Only a person's own action moves the focus: a redraw keeps it, and waits for typing to end.

const FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=range])";

/** Keys belong to the topmost dialog, or else to the page. */
export const scope = () => [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;

export const isInFront = (element) => scope().contains(element) && element.checkVisibility();

let entered; // the field in which Enter was the last key
let lastStop;

export function isTypingIn(element) {
  const field = document.activeElement;
  return element.contains(field) && field.matches(FIELDS) && field !== entered;
}

/** Resolves at once unless someone types in `element`, and else when the focus has left it. */
export async function typingEnded(element) {
  if (!isTypingIn(element)) return;
  while (element.contains(document.activeElement))
    await new Promise((resolve) => element.addEventListener("focusout", () => setTimeout(resolve), { once: true }));
}

/** Arrow keys then scroll the card, and a screen reader starts from it. */
export const focusPanel = (element) => element.querySelector(".panel")?.focus({ preventScroll: true });

/** Leave a field, so that keys are shortcuts again. */
export function giveKeysBack(field) {
  const card = field.closest("article");
  if (card) focusPanel(card);
  else field.blur();
}

const stopsIn = (element) => [...element.querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
const withId = (stops, id) => stops.find((stop) => stop.dataset.stop === id);
const chosenOf = (stops) => stops.find((stop) => stop.ariaCurrent);

/** Run `change`, which redraws `element`. In a list the focus stays on its id, or else in its place. */
export function keepingFocus(element, change) {
  const [focused, before] = [document.activeElement, stopsIn(element)];
  const was = element.contains(focused) ? focused : (chosenOf(before) ?? (before.includes(lastStop) && lastStop));
  change();
  if (!was || was.isConnected) return;
  const [stops, place] = [stopsIn(element), before.indexOf(was)];
  const heir =
    place >= 0 && (chosenOf(stops) ?? withId(stops, was.dataset.stop) ?? stops[place] ?? stops.at(-1));
  if (heir) lastStop = heir;
  if (was !== focused) return;
  if (heir) heir.focus({ preventScroll: true });
  else focusPanel(element.closest("article") ?? element);
}

/** Go up or down a list, from where the person last was. A stop with `data-follows` opens as it is reached. */
export function moveInList(step) {
  const stops = stopsIn(scope());
  const from = stops.includes(document.activeElement) ? document.activeElement : (chosenOf(stops) ?? lastStop);
  const hasTakenThePlace = stops.includes(from) && from.matches("[data-follows]") && !chosenOf(stops);
  const to = hasTakenThePlace ? from : stops[Math.max(stops.indexOf(from) + step, 0)];
  to?.focus();
  if (to?.matches("[data-follows]")) to.click();
}

export function followFocus() {
  let keyed; // arrow keys change a menu step by step, so it keeps the focus until Enter
  const isMenu = (target) => target.matches("select") && !target.form && target === document.activeElement;
  addEventListener("focusin", ({ target }) => {
    entered = keyed = null;
    if (target.matches("[data-stop]")) lastStop = target;
  });
  addEventListener("pointerdown", () => (entered = keyed = null));
  addEventListener("keydown", ({ key, target }) => {
    [entered, keyed] = [key === "Enter" && target.matches("input") && target, target];
    if (key === "Enter" && isMenu(target)) giveKeysBack(target);
  });
  addEventListener("change", ({ target }) => isMenu(target) && target !== keyed && giveKeysBack(target));
}
