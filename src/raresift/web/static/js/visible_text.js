// Users' text as it is drawn: no character hides, and none moves the words around it.
// visible_text.py has the same patterns, with their reasons.

const HIDDEN = new RegExp(
  String.raw`(\u{1f3f4}[\u{e0061}-\u{e007a}]{5}\u{e007f}|\r\n)` +
    String.raw`|[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e` +
    String.raw`\u2060-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\ufffe\uffff\u{e0000}-\u{e007f}]` +
    String.raw`|(?<![\u0590-\u1dff\u2190-\u{10ffff}])[\u200c\u200d]`,
  "gu",
);
const LETTERS = String.raw`\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}`;
const PHRASE = new RegExp(
  String.raw`([${LETTERS}](?:[-${LETTERS}0-9 ,.'"!?/_\u200c\u200d]*[${LETTERS}])?(?:[-_]?[0-9]+)?)`,
  "gu",
);

const code = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");

export const visible = (text) => String(text).replace(HIDDEN, (found, kept) => kept ?? `<U+${code(found)}>`);

/** What `visible` was given. In a field, a person reads and types the codes. */
export const meant = (text) =>
  text.replace(/<U\+([0-9A-F]{4}|E00[0-7][0-9A-F])>/g, (drawn, hex) => {
    const character = String.fromCodePoint(parseInt(hex, 16));
    return visible(character) === drawn ? character : drawn;
  });

/** For where no element can stand, such as a tooltip. */
export const plainText = (text) => visible(text).replace(PHRASE, "\u2067$1\u2069");

/** Elements fence in Arabic and Hebrew, so that a copy of the text gains no character. */
export function textNode(text) {
  const pieces = visible(text).split(PHRASE);
  if (pieces.length === 1) return pieces[0];
  const fenced = (textContent) => Object.assign(document.createElement("bdi"), { textContent });
  const whole = document.createElement("span");
  pieces.forEach((piece, place) => whole.append(place % 2 ? fenced(piece) : piece));
  return whole;
}
