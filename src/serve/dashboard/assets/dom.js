// What the scripts share.

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export function all(root, selector) {
  return [...root.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
}

/**
 * @param {string} html
 * @returns {Document}
 */
export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * @param {string | URL} url
 * @returns {Promise<Document>}
 */
export async function load(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  return parse(await response.text());
}

/**
 * A script's words, in the user's language.
 * @param {"no-answer" | "not-attached" | "not-uploaded" | "just-now" | "soon"} name
 * @returns {string}
 */
export function words(name) {
  return document.querySelector(`meta[name=${name}]`)?.getAttribute("content") ?? "";
}

/**
 * A key for the browser's storage. The secret path is no part of it, as a later program on this port could read it.
 * @param {string} name
 * @returns {string}
 */
export function storageKey(name) {
  return `${document.documentElement.getAttribute("data-repository")}/${name}`;
}

/**
 * The same text is left alone, and so stays selected.
 * @param {Element | null | undefined} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

/**
 * The server's own sentences, whose commands stand between backticks. If those don't pair up, they are text.
 * @param {Element | null | undefined} element
 * @param {string} text
 */
export function setSentences(element, text) {
  const split = text.split("`");
  const parts = split.length % 2 === 1 ? split : [text];
  if (element?.textContent === parts.join("")) return;
  const code = (/** @type {string} */ textContent) => Object.assign(document.createElement("code"), { textContent });
  element?.replaceChildren(...parts.map((part, index) => (index % 2 === 1 ? code(part) : part)).filter(Boolean));
}

/**
 * Empty text hides the banner.
 * @param {"offline" | "refusal" | "unsent"} id
 * @param {string} text
 */
export function banner(id, text) {
  // What was not sent is the user's own text.
  (id === "unsent" ? setText : setSentences)(document.querySelector(`#${id} span`), text.trim());
  document.getElementById(id)?.toggleAttribute("hidden", text.trim() === "");
}

/**
 * @param {string} selector
 * @param {(clicked: Element) => void} act
 */
export function onClick(selector, act) {
  document.addEventListener("click", ({ target }) => {
    const clicked = target instanceof Element && target.closest(selector);
    if (clicked) act(clicked);
  });
}
