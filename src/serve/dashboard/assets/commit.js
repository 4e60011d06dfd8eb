// Says when a task's commit is not the one that this browser last showed, until the user has taken note.

import { onClick, setText, storageKey } from "./dom.js";
import { guardingPresses } from "./presses.js";

const SHORT_ID = 10;

/** @returns {{ notice: HTMLElement, key: string, head: string } | undefined} */
function current() {
  const notice = document.getElementById("moved");
  const { task, head } = notice?.dataset ?? {};
  return notice && head ? { notice, head, key: storageKey(`${task}#commit`) } : undefined;
}

export function showMovedCommit() {
  const shown = current();
  if (!shown) return;
  const { notice, key, head } = shown;
  const seen = localStorage.getItem(key) ?? notice.getAttribute("data-linked-from") ?? head;
  localStorage.setItem(key, seen);
  notice.hidden = seen === head;
  setText(notice.querySelector("[data-client]"), seen.slice(0, SHORT_ID));
  const link = notice.querySelector("a");
  if (link) link.search = `since=${seen}`;
}

/** @returns {() => void} Takes note of the commit that the page shows now, whichever it shows by then. */
export function noteTaker() {
  const shown = current();
  return () => {
    if (shown) localStorage.setItem(shown.key, shown.head);
    showMovedCommit();
  };
}

export function takeNotes() {
  onClick("#moved button", () => guardingPresses(noteTaker()));
}
