// A key presses the button that carries it in `data-key`, so keys and buttons can never differ.

import { moveInList, scope } from "./focus.js";

// A menu of a few choices has no use for letters, so they stay shortcuts.
const takesKey = (target, key) =>
  target.matches("select[data-few]") ? key.length > 1 : target.matches("input, textarea, select");

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || takesKey(target, key)) return;
    // A held Enter would press a focused button again and again.
    if (event.repeat && key === "Enter") return event.preventDefault();
    const step = { j: 1, k: -1, ...(target.matches("[data-stop]") && { ArrowDown: 1, ArrowUp: -1 }) }[key];
    const name = key.length > 1 && event.shiftKey ? `shift+${key}` : key;
    const button = [...scope().querySelectorAll("[data-key]")].find(
      (candidate) => candidate.dataset.key === name.toLowerCase() && candidate.checkVisibility(),
    );
    if (!step && !button) return;
    event.preventDefault();
    if (step) moveInList(step);
    else if (!event.repeat || "repeats" in button.dataset)
      button.dispatchEvent(new CustomEvent("click", { detail: { pressed: event.timeStamp } }));
  });
}

/** When the person acted, which on a busy page is well before the handler runs. */
export const pressedAt = (event) => event.detail?.pressed ?? event.timeStamp;
