// The project as the server last described it, kept fresh by polling.

import { OUT_OF_DATE, get, post } from "./api.js";
import { chooseName, ownName } from "./identity.js";
import { drafts, rememberFor, shownCard, unconfirmed } from "./memory.js";
import { toast, trouble } from "./messages.js";

const POLL_MS = 1000;
const POLL_FOR_CARD_MS = 150;
const SILENCE_MS = 20_000;
// These judge the request itself, so an earlier try cannot have been stored either.
const REFUSALS = [400, OUT_OF_DATE, 422];

export const session = { project: "", reviewer: "", has_lines: false, audit: null, state: null };

const asker = () => ({ reviewer: session.reviewer, ...(session.audit && { audit: session.audit }) });

let isAtWork = () => drafts.get(shownCard.get());

/** While `test()` holds, the server leaves the reviewer their card. */
export const keepCardWhile = (test) => (isAtWork = test);

function askForState() {
  const keep = shownCard.get();
  const query = { ...asker(), ...(keep !== null && isAtWork() && { keep }) };
  return get("state", query, { signal: AbortSignal.timeout(SILENCE_MS) });
}

const listeners = new Set();
let writing = false;
let turn = 0; // an answer to an earlier turn is out of date
let nextPoll;

/** What the model reads, as its user would say. */
export const detectorNoun = () => (session.has_lines ? "kind" : session.state.has_time ? "sensor" : "detector");

/** `listener(state, own)`: `own` says that this page made the change. Gives a function that ends it. */
export function subscribe(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

// A fault in drawing is the page's own. It must neither stop the rest nor pass for a failed request.
function guarded(work) {
  try {
    work();
  } catch (error) {
    reportError(error);
  }
}

function publish(state, own) {
  session.state = state;
  trouble("");
  for (const listener of listeners) guarded(() => listener(state, own));
}

function pollSoon() {
  clearTimeout(nextPoll);
  nextPoll = setTimeout(poll, session.state?.more && !session.state.card ? POLL_FOR_CARD_MS : POLL_MS);
}

async function poll() {
  if (writing) return;
  const mine = ++turn;
  try {
    const state = await askForState();
    if (mine === turn) publish(state, false);
  } catch (error) {
    if (mine === turn) trouble(error.message);
  }
  pollSoon();
}

/**
 * Make one change at a time. It resolves once the change is committed, and throws only if it surely is not.
 * `before(reply)` runs ahead of the listeners.
 */
export async function write(path, body, before) {
  if (writing) throw new Error("Your last change is not confirmed yet.");
  writing = true;
  turn++;
  const change = { key: crypto.randomUUID(), ...body, ...asker() };
  const told = path === "undo" || "tag" in change;
  try {
    if (told) unconfirmed.set(change, change.reviewer);
    const reply = await sendUntilAnswered(path, change);
    guarded(() => before?.(reply));
    if ("revision" in reply) publish(reply, true);
    return reply;
  } finally {
    if (told) unconfirmed.drop(change.reviewer);
    writing = false;
    pollSoon();
  }
}

// The server makes a change once, however often it is sent.
async function sendUntilAnswered(path, change) {
  for (let again = false; ; again = true) {
    try {
      const reply = await post(path, change, { signal: AbortSignal.timeout(SILENCE_MS) });
      if (again) toast("Confirmed: your last change is saved.");
      return reply;
    } catch (error) {
      if (again ? REFUSALS.includes(error.status) : error.status) throw error;
      trouble(`Could not confirm your last change; still trying. ${error.message}`);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

// The page was closed or reloaded before the answer came.
async function tellOutcome({ key, reviewer, id, tag, note }) {
  const { stored, undone } = await get("outcome", { key, reviewer });
  unconfirmed.drop(reviewer);
  if (!tag) return toast(`Your last undo ${undone ? "was saved" : "was not saved"}.`);
  if (stored && drafts.get(id) === note) drafts.drop(id);
  toast(`Your last verdict, ${tag} on row ${id}, ${stored ? "was saved" : "was not saved"}.`);
}

// If this is lost, the server takes the card back by itself a little later.
const leave = () => post("leave", { reviewer: session.reviewer }, { keepalive: true }).catch(() => {});

export async function rename(reviewer) {
  await leave();
  session.reviewer = await chooseName(reviewer);
  await poll();
}

/** From now on the state carries the next card of this audit; of none, for null. */
export async function followAudit(subject) {
  session.audit = subject;
  await poll();
}

export async function connect() {
  Object.assign(session, await get("session"));
  rememberFor(session.place);
  session.reviewer = await ownName(session.reviewer);
  const open = unconfirmed.get(session.reviewer);
  if (open) await tellOutcome(open);
  session.state = await askForState();
  pollSoon();
}
