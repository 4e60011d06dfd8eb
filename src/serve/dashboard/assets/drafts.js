// What the user has typed and not sent. It outlasts a reload, and stays bound to the offer that it was begun for.

import { banner, onClick, storageKey } from "./dom.js";

/**
 * Each field that this page has had, by its key.
 * @type {Map<string, HTMLTextAreaElement>}
 */
const known = new Map();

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

/**
 * The offers that the page shows for a form. The chat's are among its messages, which change while its form stays.
 * @param {HTMLFormElement | null} form
 * @returns {string | undefined}
 */
function shownOffers(form) {
  return (form?.querySelector("[name=seen]") ?? document.getElementById("seen"))?.getAttribute("value") ?? undefined;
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
export function bind(field) {
  sessionStorage.setItem(`${draftKey(field)}/seen`, shownOffers(field.form) ?? "");
  markOutdated(field);
}

/** @param {HTMLTextAreaElement} field */
function markOutdated({ form }) {
  form?.querySelector("[data-outdated]")?.toggleAttribute("hidden", offersOf(form) === shownOffers(form));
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
  const texts = unsent().map((field) => field.value);
  banner("unsent", texts.join("\n"));
}

/** @returns {HTMLTextAreaElement[]} */
function unsent() {
  return [...known.values()].filter((field) => !field.isConnected && field.form?.ariaBusy !== "true");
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
    for (const field of unsent()) forget(field, field.value);
    restoreDrafts();
  });
}
