// The files that go with a draft.

import { all, banner, onClick, setSentences, words } from "./dom.js";
import { draftKey } from "./drafts.js";

/**
 * The uploads under way. Each tells whether its files arrived.
 * @type {Set<Promise<boolean>>}
 */
const uploading = new Set();

/** @returns {Promise<boolean>} */
export async function uploadsArrive() {
  return !(await Promise.all(uploading)).includes(false);
}

/**
 * As the server names them.
 * @param {HTMLTextAreaElement} field
 * @returns {string[]}
 */
export function uploadsOf(field) {
  return JSON.parse(sessionStorage.getItem(`${draftKey(field)}/uploads`) ?? "[]");
}

/**
 * @param {HTMLTextAreaElement} field
 * @param {(uploads: string[]) => string[]} change
 */
export function changeUploads(field, change) {
  sessionStorage.setItem(`${draftKey(field)}/uploads`, JSON.stringify([...new Set(change(uploadsOf(field)))]));
  listUploads();
}

/** @returns {HTMLTextAreaElement[]} */
function fieldsWithFiles() {
  return [...document.querySelectorAll("textarea")].filter((field) => field.form?.querySelector(".uploads"));
}

export function listUploads() {
  for (const field of fieldsWithFiles()) {
    const [template, list] = [field.form?.querySelector("template"), field.form?.querySelector(".uploads")];
    const uploads = uploadsOf(field);
    if (!template || !list || list.getAttribute("data-listed") === uploads.join(" ")) continue;
    const items = uploads.map((upload) => {
      const item = document.importNode(template.content, true);
      const remove = () => changeUploads(field, (uploads) => uploads.filter((other) => other !== upload));
      item.querySelector("span")?.append(upload.slice(upload.indexOf("/") + 1));
      item.querySelector("button")?.addEventListener("click", remove);
      return item;
    });
    list.replaceChildren(...items);
    list.setAttribute("data-listed", uploads.join(" "));
    // A message may be a file alone.
    if (field.id === "message") field.required = items.length === 0;
  }
}

/**
 * The field that takes a file which is pasted or dropped on this element. A page's only such field takes any.
 * @param {EventTarget | null} target
 * @returns {HTMLTextAreaElement | undefined}
 */
function fieldFor(target) {
  const fields = fieldsWithFiles();
  return fields.length === 1 ? fields[0] : fields.find((one) => target instanceof Node && one.form?.contains(target));
}

/**
 * @param {Event} event
 * @param {FileList | null | undefined} files
 */
function attach(event, files) {
  if (!files?.length) return;
  event.preventDefault();
  const field = fieldFor(event.target);
  banner("refusal", field ? "" : words("not-attached"));
  if (!field) return;
  const done = upload(field, [...files]).finally(() => uploading.delete(done));
  uploading.add(done);
}

/**
 * @param {HTMLTextAreaElement} field
 * @param {File[]} files
 * @returns {Promise<boolean>}
 */
async function upload(field, files) {
  const mostBytes = Number(field.form?.querySelector("[data-most-bytes]")?.getAttribute("data-most-bytes"));
  const refusals = [];
  for (const file of files) {
    try {
      // One byte too many is enough for the server to refuse it.
      const body = file.slice(0, mostBytes + 1);
      const response = await fetch(`attachments?${new URLSearchParams({ name: file.name })}`, { method: "POST", body });
      const said = await response.text();
      if (response.ok) changeUploads(field, (uploads) => [...uploads, said]);
      else refusals.push(said);
    } catch {
      refusals.push(`${file.name}: ${words("not-uploaded")}`);
    }
  }
  setSentences(field.form?.querySelector("output"), refusals.join("\n"));
  return refusals.length === 0;
}

export function takeUploads() {
  onClick("[data-attach]", (button) => all(button.closest("form") ?? button, "[type=file]")[0]?.click());
  document.addEventListener("change", (event) => {
    if (event.target instanceof HTMLInputElement && event.target.type === "file") {
      attach(event, event.target.files);
      event.target.value = "";
    }
  });
  document.addEventListener("paste", (event) => {
    // What is copied from a document comes with a picture of itself.
    const types = event.clipboardData?.types ?? [];
    if (!(types.includes("text/plain") && types.includes("text/html"))) attach(event, event.clipboardData?.files);
  });
  document.addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  document.addEventListener("drop", (event) => attach(event, event.dataTransfer?.files));
}
