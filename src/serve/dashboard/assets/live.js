// Keeps the page true while it is open, and says why when it can't.

import { hearActivities, showActivities } from "./activity.js";
import { hearChat, keepingTheEnd } from "./chat.js";
import { showMovedCommit, takeNotes } from "./commit.js";
import { decorateDiff } from "./diff.js";
import { banner, parse, words } from "./dom.js";
import { restoreDrafts } from "./drafts.js";
import { loadNewFragments, reloadFragments } from "./fragments.js";
import { copyRegions, patchRegions } from "./patch.js";
import { guardingPresses } from "./presses.js";
import { tellTimes } from "./times.js";
import { listUploads } from "./uploads.js";

const SHORTEST_PAUSE_MS = 250;
const RECONNECT_MS = 5000;
const CLOCK_MS = 30_000;

/** @type {EventSource | undefined} */
let events;
/** Settles once the server may be asked again. */
let turn = Promise.resolve();
/**
 * The update that waits for its turn.
 * @type {Promise<void> | undefined}
 */
let waiting;

/**
 * However much changes, one request runs at a time, and a slow page is asked for less often.
 * @returns {Promise<void>} Settles once the page shows a state no older than this call.
 */
export function refresh() {
  if (waiting) return waiting;
  let started = 0;
  waiting = turn.then(async () => {
    [waiting, started] = [undefined, performance.now()];
    banner("offline", await update().catch(String));
  });
  const pause = () => Math.max(SHORTEST_PAUSE_MS, 2 * (performance.now() - started));
  turn = waiting.then(() => new Promise((resume) => setTimeout(resume, pause())));
  return waiting;
}

/** @returns {Promise<string>} Why the page could not be updated, or nothing. */
async function update() {
  const response = await fetch(location.href).catch(() => undefined);
  const text = await response?.text().catch(() => undefined);
  // A gateway answers in the place of a server that is down.
  if (!response || text === undefined || response.status > 500) return words("no-answer");
  if (!response.headers.get("content-type")?.startsWith("text/html")) return text || words("no-answer");
  const fresh = parse(text);
  const [failure, showsFailure] = [fresh.getElementById("failure"), document.getElementById("failure") !== null];
  if (!response.ok && !(failure && showsFailure)) return failure?.textContent ?? words("no-answer");
  if (response.ok && showsFailure) location.reload();
  document.title = fresh.title;
  guardingPresses(() => keepingTheEnd(() => decorate(patchRegions(fresh))));
  return "";
}

/** @param {ParentNode[]} changed */
function decorate(changed) {
  showMovedCommit();
  restoreDrafts();
  listUploads();
  showActivities();
  loadNewFragments();
  for (const root of changed) {
    tellTimes(root);
    decorateDiff(root);
  }
}

/** A browser allows only six connections to a server, so a hidden tab gives its own up. */
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource("news");
  events.addEventListener("open", refresh);
  events.addEventListener("changed", refresh);
  events.addEventListener("error", () => {
    // A stream does not say why it ended, and a page does.
    void refresh();
    // The browser tries again by itself, except after an answer that is no stream.
    if (events?.readyState === EventSource.CLOSED) setTimeout(listen, RECONNECT_MS);
  });
  hearActivities(events);
  hearChat(events);
}

export function keepCurrent() {
  copyRegions();
  decorate([document]);
  takeNotes();
  listen();
  document.addEventListener("visibilitychange", listen);
  // The user may be back from their editor.
  addEventListener("focus", reloadFragments);
  setInterval(() => tellTimes(document), CLOCK_MS);
}
