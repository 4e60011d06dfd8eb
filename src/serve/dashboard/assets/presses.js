// One press does one thing, and only to the control that it was meant for.

const CONTROLS = "button, a[href]";
/** About the time that it takes to notice a change, and the longest double click. */
const SETTLING_MS = 600;

/** @type {{ x: number, y: number } | undefined} */
let pointer;
/** @type {Element | null} */
let lastClicked = null;

/** @returns {Element | null} */
function controlUnderPointer() {
  return (pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(CONTROLS)) ?? null;
}

/**
 * A control that this change brings under the pointer takes no click until the user can have seen it.
 * @param {() => void} change
 */
export function guardingThePointer(change) {
  const before = controlUnderPointer();
  change();
  const after = controlUnderPointer();
  if (!after || after === before) return;
  after.ariaDisabled = "true";
  setTimeout(() => after.removeAttribute("aria-disabled"), SETTLING_MS);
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
