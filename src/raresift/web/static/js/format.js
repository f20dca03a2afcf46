// Numbers and times in words.

export const count = (number) => number.toLocaleString("en-US");
export const noun = (number, word) => (number === 1 ? word : `${word}s`);
export const plural = (number, word) => `${count(number)} ${noun(number, word)}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const score = (number) => String(Number(number.toPrecision(3)));
export const who = (reviewer) => reviewer || "(no name)";

/** Never rounds a doubt away to 0% or 100%. */
export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  if (share < 1 && share > 0.99) return ">99%";
  return `${Math.round(share * 100)}%`;
}

export const chance = (probability) => percent(Math.min(Math.max(probability, 0.001), 0.999));

export function duration(seconds) {
  const minutes = Math.ceil(seconds / 60);
  return minutes < 120 ? `${minutes} min` : `${count(Math.round(minutes / 60))} hours`;
}

export const DECIDERS = {
  tag: "a tag",
  twin: "a tag on a row with the same values",
  filter: "the novelty threshold",
  network: "the model",
  policy: "the policy",
};

export const amount = (number) => (Math.abs(number) < 1000 ? score(number) : count(Math.round(number)));

/** Two times in the server's parts, with the date, or the word "step", once if they share it. */
export function timeSpan(first, last) {
  const start = `${first.day} ${first.clock}`;
  const end = first.day === last.day ? last.clock : `${last.day} ${last.clock}`;
  return [start, first.day === last.day && first.clock === last.clock ? "" : `to ${end}`, last.zone]
    .filter(Boolean)
    .join(" ");
}
