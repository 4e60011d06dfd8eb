// Keeps a page current and posts its forms. All markup comes from the server.

import { goToEnd, hearChat, keepingTheEnd } from "./chat.js";
import { decorateDiff } from "./diff.js";
import { all, load } from "./dom.js";

const SHORTEST_PAUSE_MS = 250;
const RECONNECT_MS = 5000;
const NO_ANSWER = "rolegate does not answer. Check that it is running, then try again.";
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** The server's last rendering of each live region, by its id. */
const rendered = new Map(all(document, "[data-live]").map((region) => [region.id, region.outerHTML]));
/** What the buttons on this page agree to. */
let pinned = pinOf(document);
let isFrozen = false;
let isRefreshing = false;
let isBehind = false;
/** @type {EventSource | undefined} */
let events;
/**
 * The uploads under way. Each tells whether its files arrived.
 * @type {Set<Promise<boolean>>}
 */
const uploading = new Set();

/**
 * @param {string} id
 * @param {boolean} isShown
 */
function show(id, isShown) {
  document.getElementById(id)?.toggleAttribute("hidden", !isShown);
}

/**
 * @param {Document} page
 * @returns {string}
 */
function pinOf(page) {
  return page.querySelector("[data-pin]")?.getAttribute("data-pin") ?? "";
}

/** However much changes, one request runs at a time, and a slow page is asked for less often. */
async function refresh() {
  isBehind = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isBehind && !isFrozen) {
    isBehind = false;
    const started = performance.now();
    try {
      update(await load(location.href));
      show("offline", false);
    } catch {
      show("offline", true);
    }
    const pause = Math.max(SHORTEST_PAUSE_MS, 2 * (performance.now() - started));
    await new Promise((resume) => setTimeout(resume, pause));
  }
  isRefreshing = false;
}

/** @param {Document} fresh */
function update(fresh) {
  const pin = pinOf(fresh);
  if (pinned && pin && pin !== pinned) {
    freeze();
    return;
  }
  pinned ||= pin;
  document.title = fresh.title;
  const changed = all(fresh, "[data-live]").filter((region) => rendered.get(region.id) !== region.outerHTML);
  const replaceable = changed.filter((region) => !holdsText(document.getElementById(region.id)));
  show("stale", replaceable.length < changed.length);
  keepingTheEnd(() => replaceable.forEach(swap));
}

/**
 * @param {HTMLElement | null} region
 * @returns {boolean}
 */
function holdsText(region) {
  return [...(region?.querySelectorAll("textarea") ?? [])].some((field) => field.value !== "");
}

function freeze() {
  isFrozen = true;
  show("stale", true);
  for (const button of all(document, "form:has([name=seen]) button")) button.setAttribute("disabled", "");
}

/** @param {HTMLElement} fresh */
function swap(fresh) {
  const old = document.getElementById(fresh.id);
  if (!old) return;
  rendered.set(fresh.id, fresh.outerHTML);
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  old.replaceWith(fresh);
  for (const element of all(old, "details[id], [data-typing], select[id], img[id]")) carryOver(element);
  twinOf(focused, fresh)?.focus({ preventScroll: true });
  decorate(fresh);
}

/**
 * Keeps what the server does not know of an element.
 * @param {HTMLElement} old
 */
function carryOver(old) {
  const fresh = document.getElementById(old.id);
  if (old instanceof HTMLDetailsElement) fresh?.toggleAttribute("open", old.open);
  else if (old instanceof HTMLSelectElement && fresh instanceof HTMLSelectElement) fresh.value = old.value;
  else fresh?.replaceWith(old);
}

/**
 * The control that takes the place of one that had the focus.
 * @param {Element | null} old
 * @param {HTMLElement} region
 * @returns {HTMLElement | undefined}
 */
function twinOf(old, region) {
  /** @param {Element} control */
  const identity = (control) =>
    [
      control.id,
      control.getAttribute("href"),
      control.closest("form")?.getAttribute("action"),
      control.closest("details")?.id,
      control.getAttribute("value"),
    ].join();
  return old ? all(region, old.localName).find((control) => identity(control) === identity(old)) : undefined;
}

/** @param {ParentNode} root */
function decorate(root) {
  tellTimes(root);
  for (const field of root.querySelectorAll("textarea")) field.value ||= sessionStorage.getItem(draftKey(field)) ?? "";
  for (const field of root.querySelectorAll("textarea")) listUploads(field);
  decorateDiff(root);
}

/**
 * A draft outlasts a reload, and a move between one task's tabs.
 * @param {HTMLTextAreaElement} field
 * @returns {string}
 */
function draftKey(field) {
  return `${document.baseURI}${field.form?.getAttribute("action")}#${field.id}`;
}

/**
 * The files that go with a field's draft, as the server names them.
 * @param {HTMLTextAreaElement} field
 * @returns {string[]}
 */
function uploadsOf(field) {
  return JSON.parse(sessionStorage.getItem(`${draftKey(field)}/uploads`) ?? "[]");
}

/**
 * @param {HTMLTextAreaElement} field
 * @param {(uploads: string[]) => string[]} change
 */
function changeUploads(field, change) {
  sessionStorage.setItem(`${draftKey(field)}/uploads`, JSON.stringify([...new Set(change(uploadsOf(field)))]));
  // An update may have replaced the form meanwhile.
  for (const current of document.querySelectorAll("textarea")) listUploads(current);
}

/** @param {HTMLTextAreaElement} field */
function listUploads(field) {
  const template = field.form?.querySelector("template");
  if (!template) return;
  const items = uploadsOf(field).map((upload) => {
    const item = document.importNode(template.content, true);
    const remove = () => changeUploads(field, (uploads) => uploads.filter((other) => other !== upload));
    item.querySelector("span")?.append(upload.slice(upload.indexOf("/") + 1));
    item.querySelector("button")?.addEventListener("click", remove);
    return item;
  });
  field.form?.querySelector(".uploads")?.replaceChildren(...items);
  // A message may be a file alone.
  if (field.id === "message") field.required = items.length === 0;
}

/**
 * The field that takes a file which is pasted or dropped on this element. A page's only such field takes any.
 * @param {EventTarget | null} target
 * @returns {HTMLTextAreaElement | undefined}
 */
function fieldFor(target) {
  const fields = [...document.querySelectorAll("textarea")];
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
      refusals.push(`Could not upload ${file.name}. Check that it is a file, and that rolegate is running.`);
    }
  }
  document.getElementById(field.id)?.closest("form")?.querySelector("output")?.replaceChildren(refusals.join("\n"));
  return refusals.length === 0;
}

/** @param {ParentNode} root */
function tellTimes(root) {
  const format = new Intl.RelativeTimeFormat("en");
  for (const time of root.querySelectorAll("time")) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
    const near = seconds > 2 ? "in under a minute" : "just now";
    time.textContent = unit ? format.format(Math.round(seconds / unit[1]), unit[0]) : near;
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function post(form, button) {
  const question = button?.getAttribute("data-confirm");
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) body.set(name, String(value));
  // The messages update while the form stays, so only they know how far the page has got.
  const seen = document.getElementById("seen")?.getAttribute("value");
  if (seen) body.set("seen", seen);
  form.ariaBusy = "true";
  // Nothing is sent without a file that was meant to go with it.
  if ((await Promise.all(uploading)).includes(false)) {
    form.ariaBusy = null;
    return;
  }
  const field = form.querySelector("textarea");
  const attached = field ? uploadsOf(field) : [];
  body.set("attachments", attached.join(" "));
  const refusal = await fetch(form.getAttribute("action") ?? "", { method: "POST", body })
    .then((response) => (response.ok ? "" : response.text()))
    .catch(() => NO_ANSWER);
  form.ariaBusy = null;
  form.querySelector("output")?.replaceChildren(refusal);
  if (refusal) return;
  if (field) {
    forget(field, String(body.get(field.name)));
    changeUploads(field, (uploads) => uploads.filter((upload) => !attached.includes(upload)));
  }
  // A frozen page would not show what came of it, and an `allow` changes the pin by itself.
  if (isFrozen || body.get("action") === "allow") location.reload();
  goToEnd();
  await refresh();
}

/**
 * The user may have typed on while the text was on its way.
 * @param {HTMLTextAreaElement} field
 * @param {string} sent
 */
function forget(field, sent) {
  if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
  sessionStorage.setItem(draftKey(field), field.value);
}

/** A browser allows only six connections to a server, so a hidden tab gives its own up. */
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource("news");
  events.addEventListener("open", refresh);
  events.addEventListener("changed", refresh);
  events.addEventListener("error", () => {
    show("offline", true);
    // The browser tries again by itself, except after an error from a proxy.
    if (events?.readyState === EventSource.CLOSED) setTimeout(listen, RECONNECT_MS);
  });
  hearChat(events);
}

document.addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.method === "post") {
    event.preventDefault();
    void post(event.target, event.submitter);
  }
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) sessionStorage.setItem(draftKey(target), target.value);
});

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement && target.form && target.hasAttribute("data-attach")) {
    all(target.form, "[type=file]")[0]?.click();
  }
});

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

document.addEventListener("keydown", (event) => {
  const field = event.target;
  if (!(field instanceof HTMLTextAreaElement) || event.key !== "Enter" || event.isComposing) return;
  if (event.ctrlKey || event.metaKey || (field.hasAttribute("data-enter-sends") && !event.shiftKey)) {
    event.preventDefault();
    field.form?.requestSubmit(field.form.querySelector("button"));
  }
});

document.getElementById("reload")?.addEventListener("click", () => location.reload());
document.addEventListener("visibilitychange", listen);
setInterval(() => tellTimes(document), 30_000);
decorate(document);
goToEnd();
listen();
