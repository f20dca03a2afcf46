// A key presses the button that carries it in `data-key`, so keys and buttons can never differ.

const isTyping = (target) => target.matches("input, textarea, select");

/** Keys belong to the topmost dialog, or else to the page. */
function scope() {
  return [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
}

function moveInList(from, step) {
  const stops = [...scope().querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
  stops[Math.max(stops.indexOf(from) + step, 0)]?.focus();
}

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || isTyping(target)) return;
    // A held Enter would press a focused button again and again.
    if (event.repeat && key === "Enter") return event.preventDefault();
    const step = { j: 1, k: -1, ...(target.matches("[data-stop]") && { ArrowDown: 1, ArrowUp: -1 }) }[key];
    const name = key.length > 1 && event.shiftKey ? `shift+${key}` : key;
    const button = [...scope().querySelectorAll("[data-key]")].find(
      (candidate) => candidate.dataset.key === name.toLowerCase() && candidate.checkVisibility(),
    );
    if (!step && !button) return;
    event.preventDefault();
    if (step) moveInList(target, step);
    else if (!event.repeat || "repeats" in button.dataset)
      button.dispatchEvent(new CustomEvent("click", { detail: { pressed: event.timeStamp } }));
  });
}

/** When the person acted, which on a busy page is well before the handler runs. */
export const pressedAt = (event) => event.detail?.pressed ?? event.timeStamp;
