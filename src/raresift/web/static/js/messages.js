// What the page says beside its views: a banner that stays, and a toast that passes.

import { fill, redraw } from "./dom.js";

const banner = document.getElementById("trouble");
const bubble = document.getElementById("toast");
let fading;

export function trouble(text) {
  redraw(banner, text, () => text);
  banner.hidden = !text;
}

export function toast(text) {
  fill(bubble, text);
  bubble.togglePopover(false); // showing it anew lifts it above an open dialog
  bubble.togglePopover(true);
  clearTimeout(fading);
  fading = setTimeout(() => bubble.togglePopover(false), 1500 + 45 * text.length);
}
