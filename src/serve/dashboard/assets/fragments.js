// The parts of a page that cost too much to draw at each update.

import { all, load } from "./dom.js";
import { guardingPresses } from "./presses.js";

/**
 * The server's last answer for each placeholder.
 * @type {WeakMap<Element, string>}
 */
const answers = new WeakMap();
/** @type {WeakSet<Element>} */
const loading = new WeakSet();

export function loadNewFragments() {
  for (const place of all(document, "[data-fragment]")) if (!answers.has(place)) void fill(place);
}

export function reloadFragments() {
  for (const place of all(document, "[data-fragment]")) void fill(place);
}

/** @param {Element} place */
async function fill(place) {
  if (loading.has(place)) return;
  loading.add(place);
  // The page's own update says why the server fails.
  const fresh = await load(place.getAttribute("data-fragment") ?? "").catch(() => undefined);
  loading.delete(place);
  if (!fresh || answers.get(place) === fresh.body.innerHTML) return;
  answers.set(place, fresh.body.innerHTML);
  guardingPresses(() => place.replaceChildren(...fresh.body.childNodes));
}
