// Posts each form, and shows why one was refused.

import { goToEnd } from "./chat.js";
import { noteTaker } from "./commit.js";
import { banner, onClick, setSentences, words } from "./dom.js";
import { forget, offersOf, restoreDrafts } from "./drafts.js";
import { refresh } from "./live.js";
import { guardingPresses } from "./presses.js";
import { changeUploads, uploadsArrive, uploadsOf } from "./uploads.js";

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function post(form, button) {
  if (form.ariaBusy === "true") return;
  // All of it is read at the press, since the page goes on changing.
  const [body, seen, takeNote] = [new URLSearchParams(), offersOf(form), noteTaker()];
  const typed = form.querySelector("textarea")?.value ?? "";
  for (const [name, value] of new FormData(form, button)) body.set(name, String(value));
  if (seen !== undefined) body.set("seen", seen);
  const question = button?.getAttribute("data-confirm");
  if (question && !confirm(question)) return;
  form.ariaBusy = "true";
  // Nothing is sent without a file that was meant to go with it.
  const refusal = (await uploadsArrive()) ? await send(form, body, typed) : undefined;
  form.ariaBusy = null;
  if (refusal === undefined) return;
  if (!refusal && body.get("action") === "revise") {
    takeNote();
    // The top of the page says what came of it.
    guardingPresses(() => scrollTo(0, 0));
  }
  setSentences(form.querySelector("output"), refusal);
  restoreDrafts();
  if (!refusal) goToEnd();
  await refresh();
  // What made the server refuse may also have taken the form away.
  banner("refusal", form.isConnected ? "" : refusal);
}

/**
 * @param {HTMLFormElement} form
 * @param {URLSearchParams} body
 * @param {string} typed What its text area held at the press.
 * @returns {Promise<string>} Why it was refused, or nothing.
 */
async function send(form, body, typed) {
  const field = form.querySelector("textarea");
  const attached = field ? uploadsOf(field) : [];
  body.set("attachments", attached.join(" "));
  const response = await fetch(form.getAttribute("action") ?? "", { method: "POST", body }).catch(() => undefined);
  if (!response) return words("no-answer");
  if (!response.ok) return (await response.text()) || words("no-answer");
  if (field) {
    forget(field, typed);
    changeUploads(field, (uploads) => uploads.filter((upload) => !attached.includes(upload)));
  }
  form.dispatchEvent(new Event("accepted", { bubbles: true }));
  const created = response.headers.get("location");
  if (created) location.assign(created);
  return "";
}

/** @param {KeyboardEvent} event */
function sendOnEnter(event) {
  const field = event.target;
  if (!(field instanceof HTMLTextAreaElement) || event.key !== "Enter" || event.isComposing) return;
  if (event.ctrlKey || event.metaKey || (field.hasAttribute("data-enter-sends") && !event.shiftKey)) {
    event.preventDefault();
    const button = field.form?.querySelector("button:not([type=button])");
    if (!event.repeat && button instanceof HTMLButtonElement) field.form?.requestSubmit(button);
  }
}

export function postForms() {
  document.addEventListener("submit", (event) => {
    if (event.target instanceof HTMLFormElement && event.target.method === "post") {
      event.preventDefault();
      void post(event.target, event.submitter);
    }
  });
  document.addEventListener("keydown", sendOnEnter);
  onClick("#refusal [data-dismiss]", () => banner("refusal", ""));
}
