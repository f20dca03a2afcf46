// What the answers of an audit prove, in plain words.

import { h } from "./dom.js";
import { count, noun, percent, plural } from "./format.js";
import { figure } from "./widgets.js";

const howAnswered = ({ unread }) => (unread ? "tagged" : "read");

const unreadInWords = ({ answered, unread }) =>
  unread > 0 &&
  h(
    "p.soft.small",
    `Of the ${plural(answered, "row")}, ${count(answered - unread)} read and ${count(unread)} tagged along `,
    "with other rows. The figures trust those tags too.",
  );

export function boundInWords(bound) {
  const { dismissed, answered, found, missed_at_most: most, missed_at_most_if_twins_agree: ifTwins } = bound;
  const events = h("b", `at most ${plural(most, "event")}`);
  let finding = ["With 95% confidence, ", events, most === 1 ? " lies" : " lie", " among the rest."];
  if (answered === dismissed)
    finding = bound.unread
      ? "Every one of them has been tagged."
      : "Every one of them has been read, so none is left to hide an event.";
  else if (!answered) finding = "Nothing is proved yet. Each answer tightens the bound.";
  return [
    h(
      "div.figures",
      figure(count(answered), `of ${plural(dismissed, "dismissed row")} ${howAnswered(bound)}`),
      figure(count(found), `${noun(found, "event")} or unsure`, found ? "event" : ""),
    ),
    h("p.finding", finding),
    unreadInWords(bound),
    answered > 0 &&
      ifTwins < most &&
      h(
        "p.assumed.soft",
        "If rows with the same values always share a verdict, ",
        h("b", `at most ${count(ifTwins)}`),
        ". The audit does not test that assumption.",
      ),
  ];
}

export function precisionInWords(precision) {
  const { flagged, answered, events } = precision;
  return [
    h(
      "div.figures",
      figure(count(answered), `of ${plural(flagged, "flagged row")} ${howAnswered(precision)}`),
      figure(count(events), noun(events, "event"), events ? "event" : ""),
    ),
    h("p.finding", precision.is_census ? censusInWords(precision) : intervalInWords(precision)),
    unreadInWords(precision),
  ];
}

function censusInWords({ flagged, events, unsure, unread }) {
  return [
    `Every one has been ${howAnswered({ unread })}: `,
    h("b", `${count(events)} of ${count(flagged)} (${percent(events / flagged)})`),
    " are real events",
    unsure > 0 && `, and ${count(unsure)} more unsure`,
    ".",
  ];
}

function intervalInWords({ flagged, answered, low, high }) {
  if (!answered) return "Nothing is proved yet. Each answer narrows the range.";
  // Rounded outwards, so that the interval claims no more than it may.
  const [least, most] = [Math.floor(100 * low + 1e-9), Math.ceil(100 * high - 1e-9)];
  const share = h("b", least === most ? `${least}%` : `${least}% to ${most}%`);
  return ["With 95% confidence, ", share, ` of all ${count(flagged)} are real events.`];
}

/** How today's rows of a `subject` differ from the frozen ones. Only a material change urges a new start. */
export function changesInWords(found, subject) {
  const [joined, left] = [found[`newly_${subject}`], found[`no_longer_${subject}`]];
  if (!joined && !left) return h("p.soft.small", `The frozen rows are still the ones ${subject} today.`);
  const when = `${found.started.slice(0, 16).replace("T", " ")} UTC`;
  const words =
    `This is of the rows frozen at ${when}. Since then, ${plural(joined, "row")} joined ` +
    `the ${subject} and ${count(left)} left them.`;
  return found.outdated
    ? h("p.notice", `${words} To speak of today's rows, start anew.`)
    : h("p.soft.small", words, found.moved_by_answers && " That comes of what these answers taught the model.");
}
