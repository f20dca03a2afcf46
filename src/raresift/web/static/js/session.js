// The project as the server last described it, kept fresh by polling.

import { get, post } from "./api.js";
import { trouble } from "./messages.js";

const POLL_MS = 1000;
const POLL_FOR_CARD_MS = 150;
const SILENCE_MS = 20_000;

export const session = { project: "", reviewer: "", has_lines: false, audit: null, state: null };

const asker = () => ({ reviewer: session.reviewer, ...(session.audit && { audit: session.audit }) });

const listeners = [];
let writing = false;
let turn = 0; // an answer to an earlier turn is out of date
let nextPoll;

/** `listener(state, own)`: `own` says that this page made the change. */
export const subscribe = (listener) => listeners.push(listener);

function publish(state, own) {
  session.state = state;
  trouble("");
  for (const listener of listeners) listener(state, own);
}

function pollSoon() {
  clearTimeout(nextPoll);
  nextPoll = setTimeout(poll, session.state?.more && !session.state.card ? POLL_FOR_CARD_MS : POLL_MS);
}

async function poll() {
  if (writing) return;
  const mine = ++turn;
  try {
    const state = await get("state", asker(), { signal: AbortSignal.timeout(SILENCE_MS) });
    if (mine === turn) publish(state, false);
  } catch (error) {
    if (mine === turn) trouble(error.message);
  }
  pollSoon();
}

/** Tag or undo, one at a time. Throws unless the server has committed it. */
export async function write(path, body) {
  if (writing) throw new Error("The last change is still being saved.");
  writing = true;
  turn++;
  try {
    const state = await post(path, { ...body, ...asker() }, { signal: AbortSignal.timeout(SILENCE_MS) });
    publish(state, true);
    return state;
  } finally {
    writing = false;
    pollSoon();
  }
}

// If this is lost, the server takes the card back by itself a little later.
const leave = () => post("leave", { reviewer: session.reviewer }, { keepalive: true }).catch(() => {});

export async function rename(reviewer) {
  await leave();
  session.reviewer = sessionStorage.reviewer = reviewer;
  await poll();
}

/** From now on the state carries the next card of this audit; of none, for null. */
export async function followAudit(subject) {
  session.audit = subject;
  await poll();
}

export async function connect() {
  Object.assign(session, await get("session"));
  session.reviewer = sessionStorage.reviewer?.trim() ?? session.reviewer;
  session.state = await get("state", { reviewer: session.reviewer });
  pollSoon();
}
