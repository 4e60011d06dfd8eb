// What the user has typed and not sent. It outlasts a reload, and stays bound to the offer that it was begun for.

import { all, banner, onClick, storageKey } from "./dom.js";

/**
 * Each field that this page has had, by its key.
 * @type {Map<string, HTMLTextAreaElement>}
 */
const known = new Map();
/**
 * The chat's offers that have been in view.
 * @type {Set<string>}
 */
const viewed = new Set();

/**
 * The same on each of a task's tabs.
 * @param {HTMLTextAreaElement} field
 * @returns {string}
 */
export function draftKey(field) {
  return storageKey(`${field.form?.getAttribute("action")}#${field.id}`);
}

/**
 * @param {EventTarget | null} target
 * @returns {target is HTMLTextAreaElement}
 */
function isDraft(target) {
  return target instanceof HTMLTextAreaElement && target.id !== "" && target.form !== null;
}

/** Only what is on the screen counts, and not what the composer or a banner covers. */
function noteOffersInView() {
  for (const row of all(document, ".chat [data-offer]")) {
    const { x, y, width, height } = row.getBoundingClientRect();
    const isInView = row.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    if (isInView && row.dataset.offer) viewed.add(row.dataset.offer);
  }
}

/** At the next frame, which a hidden tab does not have. */
function lookSoon() {
  requestAnimationFrame(() => {
    noteOffersInView();
    for (const field of known.values()) markOutdated(field);
  });
}

/**
 * The offers that the user was shown for a form. The chat's are among its messages, and may be far out of sight.
 * @param {HTMLFormElement | null} form
 * @returns {string | undefined}
 */
function shownOffers(form) {
  if (form?.closest(".composer")) return [...viewed].join(",");
  return form?.querySelector("[name=seen]")?.getAttribute("value") ?? undefined;
}

/**
 * The offers that sending this form would decide on.
 * @param {HTMLFormElement} form
 * @returns {string | undefined}
 */
export function offersOf(form) {
  const [field, shown] = [form.querySelector("textarea"), shownOffers(form)];
  return field?.value && shown !== undefined ? (sessionStorage.getItem(`${draftKey(field)}/seen`) ?? shown) : shown;
}

/**
 * Makes the text a reply to what the page shows now.
 * @param {HTMLTextAreaElement} field
 */
function bind(field) {
  noteOffersInView();
  sessionStorage.setItem(`${draftKey(field)}/seen`, shownOffers(field.form) ?? "");
  markOutdated(field);
}

/** @param {HTMLTextAreaElement} field */
function markOutdated({ form }) {
  if (!form) return;
  const bound = offersOf(form)?.split(",") ?? [];
  const isCurrent = (shownOffers(form) ?? "").split(",").every((offer) => !offer || bound.includes(offer));
  form.querySelector("[data-outdated]")?.toggleAttribute("hidden", isCurrent);
}

/** @param {HTMLTextAreaElement} field */
function save(field) {
  try {
    sessionStorage.setItem(draftKey(field), field.value);
  } catch {
    // It is too long to keep, and an older one must not come back in its place.
    sessionStorage.removeItem(draftKey(field));
  }
  markOutdated(field);
}

/** Fills each new field, and shows the text of any that has gone. */
export function restoreDrafts() {
  for (const field of [...document.querySelectorAll("textarea")].filter(isDraft)) {
    if (known.get(draftKey(field)) !== field) field.value ||= sessionStorage.getItem(draftKey(field)) ?? "";
    known.set(draftKey(field), field);
    markOutdated(field);
  }
  banner("unsent", [...unsent().values()].filter(Boolean).join("\n"));
  lookSoon();
}

/** @returns {Map<string, string>} The text of each draft whose form has gone, now or before this page, by its key. */
function unsent() {
  const action = document.querySelector("[data-drafts]")?.getAttribute("data-drafts");
  const prefix = storageKey(`${action}#`);
  // What goes with a draft is kept below its key.
  const isOwn = (/** @type {string} */ key) => key.startsWith(prefix) && !key.includes("/", prefix.length);
  const texts = new Map(Object.entries(sessionStorage).filter(([key]) => isOwn(key)));
  for (const [key, field] of known) {
    if (field.isConnected || field.form?.ariaBusy === "true") texts.delete(key);
    else texts.set(key, field.value);
  }
  return texts;
}

/**
 * The user may have typed on while the text was on its way, and an update may have drawn the field anew.
 * @param {HTMLTextAreaElement} sentFrom
 * @param {string} sent
 */
export function forget(sentFrom, sent) {
  const field = known.get(draftKey(sentFrom)) ?? sentFrom;
  if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
  save(field);
}

export function keepDrafts() {
  // The list of open tasks scrolls by itself, and that does not bubble.
  for (const change of ["scroll", "resize"]) addEventListener(change, lookSoon, true);
  document.addEventListener("beforeinput", ({ target }) => {
    if (isDraft(target) && target.selectionEnd - target.selectionStart === target.value.length) bind(target);
  });
  document.addEventListener("input", ({ target }) => {
    if (isDraft(target)) save(target);
  });
  onClick("[data-outdated] button", (button) => {
    const field = button.closest("form")?.querySelector("textarea");
    if (field) bind(field);
  });
  onClick("#unsent [data-dismiss]", () => {
    for (const key of unsent().keys()) {
      sessionStorage.removeItem(key);
      known.delete(key);
    }
    restoreDrafts();
  });
}
