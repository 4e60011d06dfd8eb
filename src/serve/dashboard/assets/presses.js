// One press does one thing, and only to the control that it was meant for.

import { all } from "./dom.js";

const CONTROLS = "button, a[href]";
/** About the time that it takes to notice a change, and the longest double click. */
const SETTLING_MS = 600;

/** @type {{ x: number, y: number } | undefined} */
let pointer;
/** @type {Element | null} */
let lastClicked = null;
/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();

/** @returns {Element | null} */
function controlUnderPointer() {
  return (pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(CONTROLS)) ?? null;
}

/**
 * What a press would do. A button with other words is another element, and a link's query only carries things along.
 * @param {HTMLElement} control
 * @returns {string}
 */
function meaning(control) {
  const offer = control.closest("form")?.querySelector("[name=seen]")?.getAttribute("value");
  return JSON.stringify([control.checkVisibility(), control.getAttribute("href")?.split("?")[0], offer]);
}

/**
 * A control that this change adds, alters or brings under the pointer takes no press until the user can have seen it.
 * @param {() => void} change
 */
export function guardingPresses(change) {
  const before = new Map(all(document, CONTROLS).map((control) => [control, meaning(control)]));
  const pointedAt = controlUnderPointer();
  change();
  for (const control of all(document, CONTROLS)) if (before.get(control) !== meaning(control)) settle(control);
  const arrived = controlUnderPointer();
  if (arrived && arrived !== pointedAt) settle(arrived);
}

/** @param {Element} control */
function settle(control) {
  control.ariaDisabled = "true";
  clearTimeout(timers.get(control));
  const release = () => control.removeAttribute("aria-disabled");
  timers.set(control, setTimeout(release, SETTLING_MS));
}

/** @param {MouseEvent} event */
function onClick(event) {
  const control = event.target instanceof Element ? event.target.closest(CONTROLS) : null;
  // The system counts the clicks, so this holds at any speed, and from one page to the next.
  const isRepeat = event.detail > 1 && (control !== lastClicked || control?.matches("form button:not([type=button])"));
  if (event.detail <= 1) lastClicked = control;
  if (control && (isRepeat || control.ariaDisabled === "true")) swallow(event);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { target } = event;
  if (event.key === "Enter" && event.repeat && target instanceof Element && target.matches(CONTROLS)) swallow(event);
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

export function guardPresses() {
  /** @param {PointerEvent} event */
  const track = ({ clientX, clientY }) => {
    pointer = { x: clientX, y: clientY };
  };
  addEventListener("pointermove", track, true);
  addEventListener("pointerdown", track, true);
  addEventListener("click", onClick, true);
  addEventListener("keydown", onKey, true);
}
