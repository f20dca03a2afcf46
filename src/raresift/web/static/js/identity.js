// Who is tagging. Each browser is its own reviewer: under the name that it was given, or else as a guest.

import { nameInAddress, post } from "./api.js";
import { toast } from "./messages.js";

const YEAR_SECONDS = 365 * 24 * 3600;

// Cookies, because they alone outlast a change of the server's port.
function recall(name) {
  const cookie = document.cookie.split("; ").find((pair) => pair.startsWith(`raresift-${name}=`));
  return decodeURIComponent(cookie?.split("=")[1] ?? "");
}

function remember(name, value) {
  document.cookie = `raresift-${name}=${encodeURIComponent(value)}; max-age=${YEAR_SECONDS}; samesite=strict`;
  return value;
}

const browser = remember("browser", recall("browser") || crypto.randomUUID());
export const guestName = `guest-${browser.slice(0, 6)}`;

const isOursAlone = async (name, chosen) => (await post("claim", { browser, name, chosen })).alone;

/** Gives the name under which tags are now stored. */
export async function chooseName(typed) {
  const name = typed.trim();
  if (!(await isOursAlone(name || guestName, true)))
    toast(`Another browser also tags as ${name}. Each can undo the other's verdicts.`);
  sessionStorage.reviewer = remember("reviewer", name);
  return name || guestName;
}

/** `offered` is the name given to the command. It replaces no chosen name, and is one browser's only. */
export async function ownName(offered) {
  const name = nameInAddress?.trim() || sessionStorage.reviewer || recall("reviewer");
  if (offered && !name) {
    if (await isOursAlone(offered, false)) return chooseName(offered);
    toast(`Another browser tags as ${offered}, so this one is a guest. The top bar changes that.`);
  } else if (offered && name !== offered && !nameInAddress && !sessionStorage.reviewer)
    toast(`This browser tags as ${name}, not as ${offered}. The top bar changes that.`);
  return chooseName(name);
}
