// The diff's colours, and the offer of what has changed since this browser last looked.

import { drawComments, taskKey } from "./comments.js";
import { all, load } from "./dom.js";

/** Settles once the last request for colours has. */
let colouring = Promise.resolve();
let isWaiting = false;

/**
 * For the whole page at first, and then for each part that is drawn again.
 * @param {ParentNode} root
 */
export function decorateDiff(root) {
  if (root.querySelector("[data-plain]")) colourInTurn();
  drawComments();
  const head = shownHead();
  const earlier = lookedAt().find((commit) => commit !== head);
  for (const offer of all(document, "[data-since]")) offer.hidden = offer.getAttribute("data-since") !== earlier;
}

/** However often the diff is drawn, one request runs and at most one waits. */
function colourInTurn() {
  if (isWaiting) return;
  isWaiting = true;
  colouring = colouring.then(() => {
    isWaiting = false;
    // Without its colours, the diff is still whole.
    return colour().catch(console.warn);
  });
}

/** Only a line with the very same text is replaced, so this can't change what the page says. */
async function colour() {
  const url = new URL(location.href);
  url.searchParams.set("colour", "on");
  const coloured = all(await load(url), "td.code");
  all(document, "[data-plain] td.code").forEach((plain, index) => {
    const line = coloured[index];
    if (line?.textContent === plain.textContent && line.innerHTML !== plain.innerHTML) plain.replaceWith(line);
  });
}

/** @returns {string | undefined} */
function shownHead() {
  return document.querySelector("#comparison [data-head]")?.getAttribute("data-head") ?? undefined;
}

/**
 * The last two heads, newest first. With the second, the offer outlasts a reload.
 * @returns {string[]}
 */
function lookedAt() {
  return localStorage.getItem(taskKey("looked"))?.split(" ") ?? [];
}

function look() {
  const head = shownHead();
  if (!head || document.hidden || lookedAt()[0] === head) return;
  localStorage.setItem(taskKey("looked"), [head, ...lookedAt().slice(0, 1)].join(" "));
}

// A head that comes by a live update counts only once someone is there to see it.
for (const sign of ["pointerdown", "keydown", "wheel"]) document.addEventListener(sign, look, { passive: true });
look();
