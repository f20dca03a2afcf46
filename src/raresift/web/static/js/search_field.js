// The field of every search. What its words mean is the server's business alone.

import { h } from "./dom.js";
import { giveKeysBack } from "./focus.js";

const TYPING_MS = 200;
const HELP = "Every word must be there. A number is whole: web-1* also finds web-10. Put a phrase in quotes. Key: /";

/**
 * `searched(words)` runs once the typing pauses, and at once when the field is left, so that whatever is clicked
 * next goes by what was typed. Enter gives the keys back.
 */
export function searchField(label, searched, { placeholder = label, onfocus } = {}) {
  let typing;
  function settle() {
    if (!typing) return;
    typing = clearTimeout(typing);
    searched(input.value);
  }
  const input = h("input", {
    type: "search",
    placeholder,
    title: HELP,
    "aria-label": label,
    maxlength: 1000,
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(settle, TYPING_MS);
    },
    onkeydown: ({ key }) => key === "Enter" && giveKeysBack(input),
    onblur: settle,
    ...(onfocus && { onfocus }),
  });
  const key = h("kbd", { "data-key": "/", onclick: () => input.select(), "aria-hidden": true }, "/");
  return { input, settle, element: h("span.search", input, key) };
}

export const wholeNumbers = (words) =>
  /\d(\s|$)/.test(words) ? " A number is sought whole; put * after it to allow more digits." : "";
