// The user's comments on the diff's lines. They are drafts in this browser until they are sent as one revision.

import { all, storageKey } from "./dom.js";

/**
 * @typedef {object} Draft
 * @property {string} id
 * @property {string} anchor Its side, path, blob and line. It is shown on no line that differs in any of them.
 * @property {string} commit The end of the diff on which it was written.
 * @property {string} path
 * @property {string} place Its line and commit, in words.
 * @property {string} code The line, after its sign.
 * @property {string} text
 */

const LINE = ".diff td:not(:last-child) > button";

const panel = document.getElementById("comments");
/**
 * The draft that is open, and whether that is on its line or in the list.
 * @type {{ id: string, isOnLine: boolean } | undefined}
 */
let editing;
/** @type {HTMLTextAreaElement | undefined} */
let editor;
/**
 * What the last drawing was for.
 * @type {{ commit: string, rows: HTMLElement[] } | undefined}
 */
let drawn;
/**
 * What the form last posted.
 * @type {Draft[]}
 */
let posted = [];

/**
 * A key for what the browser keeps of this task.
 * @param {string} name
 * @returns {string}
 */
export function taskKey(name) {
  return storageKey(`${panel?.getAttribute("data-task")}/${name}`);
}

/** @returns {Draft[]} */
function drafts() {
  return JSON.parse(localStorage.getItem(taskKey("comments")) ?? "[]");
}

/** @param {Draft[]} kept */
function keep(kept) {
  if (kept.length) localStorage.setItem(taskKey("comments"), JSON.stringify(kept));
  else localStorage.removeItem(taskKey("comments"));
}

/** @returns {Draft[]} */
function written() {
  return drafts().filter(({ text }) => text.trim());
}

/**
 * @param {Element | null} element
 * @param {string} name
 * @returns {string}
 */
function data(element, name) {
  return element?.closest(`[data-${name}]`)?.getAttribute(`data-${name}`) ?? "";
}

/**
 * @param {HTMLElement} line The button that is its number.
 * @returns {Pick<Draft, "anchor" | "path" | "place">}
 */
function locate(line) {
  const side = line.closest(".removed") ? "old" : "new";
  const path = data(line, `${side}-path`);
  return {
    anchor: JSON.stringify([side, path, data(line, `${side}-blob`), line.textContent]),
    path,
    place: data(line, `${side}-place`).replace("#", line.textContent),
  };
}

/** After an update, which may have changed the lines or taken the comments from among them. */
export function drawComments() {
  if (!panel) return;
  for (const table of all(document, ".diff")) {
    if (!table.querySelector(`${LINE}[tabindex="0"]`)) table.querySelector(LINE)?.setAttribute("tabindex", "0");
  }
  const isWhole = drawn?.rows.every((row) => row.isConnected && row.matches(".commented"));
  if (!isWhole || drawn?.commit !== shownCommit()) draw();
  else count();
}

/** @returns {string} */
function shownCommit() {
  return data(document.querySelector("[data-plain]"), "plain");
}

function draw() {
  const old = editor;
  const hadFocus = old && document.activeElement === (old.isConnected ? old : document.body);
  editor = undefined;
  for (const row of all(document, "tr.commented")) row.remove();
  const shown = drafts().filter(({ id, text }) => text.trim() || id === editing?.id);
  const lines = new Map(shown.length ? all(document, LINE).map((line) => [locate(line).anchor, line]) : []);
  const rows = shown.toReversed().flatMap((draft) => {
    const line = lines.get(draft.anchor)?.closest("tr");
    if (!line) return [];
    const row = Object.assign(document.createElement("tr"), { className: "commented" });
    Object.assign(row.insertCell(), { colSpan: 3 }).append(card(draft, true, true));
    line.after(row);
    return [row];
  });
  document.getElementById("drafts")?.replaceChildren(...shown.map((one) => card(one, false, lines.has(one.anchor))));
  drawn = { commit: shownCommit(), rows };
  count();
  if (hadFocus) resume(old);
}

/** @param {HTMLTextAreaElement} old The editor that was drawn over. */
function resume(old) {
  editor?.focus();
  editor?.setSelectionRange(old.selectionStart, old.selectionEnd);
}

function count() {
  // With comments, the form's own text is optional.
  document.getElementById("revision")?.toggleAttribute("required", written().length === 0);
  const button = document.getElementById("to-comments");
  button?.toggleAttribute("hidden", written().length === 0);
  button?.querySelector(".count")?.replaceChildren(String(written().length));
}

/**
 * @param {Draft} draft
 * @param {boolean} isOnLine Whether this card stands under the line, and not in the list.
 * @param {boolean} hasLine Whether the page shows that line.
 * @returns {Node}
 */
function card(draft, isOnLine, hasLine) {
  const template = /** @type {HTMLTemplateElement} */ (document.getElementById("draft"));
  const card = document.importNode(template.content, true);
  const part = (/** @type {string} */ name) => card.querySelector(`[data-part=${name}]`);
  card.firstElementChild?.setAttribute("data-draft", draft.id);
  for (const name of /** @type {const} */ (["path", "place", "code", "text"])) part(name)?.append(draft[name]);
  const isOpen = editing?.id === draft.id && isOnLine === (editing.isOnLine && hasLine);
  const unused = isOpen ? ["text", "edit"] : ["editor", "done"];
  if (isOnLine) unused.push("source", "code");
  if (hasLine || draft.commit === shownCommit()) unused.push("outdated");
  for (const name of unused) part(name)?.remove();
  const field = card.querySelector("textarea");
  if (field) editor = Object.assign(field, { id: `comment-${draft.id}`, value: draft.text });
  return card;
}

/**
 * @param {string} id
 * @param {boolean} isOnLine
 */
function edit(id, isOnLine) {
  editing = { id, isOnLine };
  editor = undefined;
  keep(drafts().filter((draft) => draft.text.trim() || draft.id === id));
  draw();
  document.getElementById(`comment-${id}`)?.focus();
}

/** @param {HTMLElement} line */
function begin(line) {
  const row = line.closest("tr");
  const sign = row?.matches(".added") ? "+" : row?.matches(".removed") ? "-" : " ";
  const pieces = [...(row?.querySelector(".code")?.childNodes ?? [])];
  const code = pieces.map((piece) => (piece instanceof Element && piece.matches(".tag") ? "" : piece.textContent));
  const where = locate(line);
  // A line has one draft, so a double click makes no second.
  const id = drafts().find(({ anchor }) => anchor === where.anchor)?.id;
  const fresh = { ...where, id: crypto.getRandomValues(new Uint32Array(2)).join("-"), commit: shownCommit() };
  if (!id) keep([...drafts(), { ...fresh, code: sign + code.join(""), text: "" }]);
  edit(id ?? fresh.id, true);
}

/**
 * Closes a card, and gives the focus to the nearest thing that stays.
 * @param {Element} inside
 * @param {boolean} isDeleted
 */
function close(inside, isDeleted) {
  const id = data(inside, "draft");
  const line = inside.closest("tr")?.previousElementSibling?.querySelector("button");
  if (editing?.id === id) editing = undefined;
  keep(drafts().filter((draft) => draft.id !== id || (!isDeleted && draft.text.trim())));
  draw();
  const listed = all(document, `#drafts [data-draft="${id}"] button`)[0] ?? all(document, "#drafts button")[0];
  (line ?? listed)?.focus({ preventScroll: true });
}

/**
 * Markdown's marks for code, longer than any run of them in the text.
 * @param {string} text
 * @param {number} least
 * @returns {string}
 */
function ticks(text, least) {
  return "`".repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));
}

/**
 * @param {Draft} draft
 * @returns {string}
 */
function asMarkdown({ path, place, code, text }) {
  const [mark, fence, gap] = [ticks(path, 1), ticks(code, 3), path.includes("`") ? " " : ""];
  return `${mark}${gap}${path}${gap}${mark}, ${place}:\n${fence}diff\n${code}\n${fence}\n${text.trim()}`;
}

/** What was written or changed while the others were on their way is still to be sent. */
function forgetPosted() {
  keep(drafts().filter(({ id, text }) => !posted.some((sent) => sent.id === id && sent.text === text)));
  posted = [];
  draw();
}

/**
 * @param {Event} event
 * @returns {boolean}
 */
function isOfRevision({ target }) {
  return panel !== null && target instanceof Element && target.closest("#revision-form") !== null;
}

document.addEventListener("formdata", (event) => {
  if (!isOfRevision(event)) return;
  const { formData } = event;
  posted = formData.get("action") === "revise" ? written() : [];
  const remark = String(formData.get("text") ?? "").trim();
  formData.set("text", [remark, ...posted.map(asMarkdown)].filter(Boolean).join("\n\n"));
});

document.addEventListener("accepted", (event) => {
  if (isOfRevision(event)) forgetPosted();
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const line = target.closest(".diff td:not(:last-child)")?.parentElement?.querySelector("button");
  const part = target.closest(".draft button")?.getAttribute("data-part");
  if (line) begin(line);
  else if (part === "edit") edit(data(target, "draft"), target.closest(".diff") !== null);
  else if (part) close(target, part === "delete");
  else if (target.closest("#to-comments")) document.getElementById("revision")?.focus();
});

document.addEventListener("input", ({ target }) => {
  if (!editor || target !== editor) return;
  const [id, text] = [data(editor, "draft"), editor.value];
  keep(drafts().map((draft) => (draft.id === id ? { ...draft, text } : draft)));
  for (const twin of all(document, `[data-draft="${id}"] [data-part=text]`)) twin.textContent = text;
  count();
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof HTMLElement) || event.isComposing) return;
  if (target === editor && (key === "Escape" || (key === "Enter" && (event.ctrlKey || event.metaKey)))) {
    event.preventDefault();
    close(target, false);
  } else if (target.matches(LINE) && (key === "ArrowUp" || key === "ArrowDown")) {
    event.preventDefault();
    const lines = all(document, LINE).filter((line) => line.closest("details[open]"));
    lines[lines.indexOf(target) + (key === "ArrowUp" ? -1 : 1)]?.focus();
  }
});

// Tab stops once in each file, and the arrows go from line to line.
document.addEventListener("focusin", ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.matches(LINE)) return;
  for (const last of all(target.closest("table") ?? target, `${LINE}[tabindex="0"]`)) last.tabIndex = -1;
  const { path, place } = locate(target);
  Object.assign(target, { tabIndex: 0, ariaLabel: `${data(panel, "comment-on")} ${path}, ${place}` });
});

// Another tab has written or sent some.
window.addEventListener("storage", ({ key }) => {
  if (panel && key === taskKey("comments")) draw();
});
