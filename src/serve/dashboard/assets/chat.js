// The chat's end, and the PM's reply as it arrives.

const NEAR_END_PX = 60;

/** What the server last said. It may come before the page has a place for it. */
let reply = "";
let retrying = "";

/**
 * In the chat, a reader who is at the end stays there, unless they are selecting text.
 * @param {() => void} change
 */
export function keepingTheEnd(change) {
  const isAtEnd = distanceToEnd() < NEAR_END_PX;
  const isSelecting = getSelection()?.isCollapsed === false;
  change();
  if (!document.querySelector("[data-retrying]")) retrying = "";
  fill("[data-typing]", reply);
  fill("[data-retrying]", retrying);
  if (isAtEnd && !isSelecting) goToEnd();
}

/**
 * Text that only grows is added to, so that a selection in it stays.
 * @param {string} selector
 * @param {string} text
 */
function fill(selector, text) {
  const element = document.querySelector(selector);
  if (!element) return;
  const shown = element.textContent ?? "";
  if (!text.startsWith(shown)) element.textContent = text;
  else if (text !== shown) element.append(text.slice(shown.length));
}

/** @returns {number} */
function distanceToEnd() {
  const page = document.documentElement;
  return page.scrollHeight - page.scrollTop - page.clientHeight;
}

/** The composer grows with a draft or a refusal, and would then cover what stands above it. */
export function makeRoomForComposer() {
  const composer = document.querySelector(".composer");
  if (!composer) return;
  let height = composer.clientHeight;
  new ResizeObserver(() => {
    const growth = composer.clientHeight - height;
    height += growth;
    if (growth > 0 && distanceToEnd() - growth < NEAR_END_PX) goToEnd();
  }).observe(composer);
}

export function goToEnd() {
  if (document.querySelector("[data-follow]")) scrollTo(0, document.documentElement.scrollHeight);
}

/** @param {EventSource} events */
export function hearChat(events) {
  /** @param {string} text */
  const show = (text) => {
    reply = text;
    // A finished text stays in sight until the update that brings the log's copy.
    if (reply === "") return;
    keepingTheEnd(() => {
      retrying = "";
    });
  };
  events.addEventListener("typing", ({ data }) => show(JSON.parse(data)));
  events.addEventListener("typing-more", ({ data }) => show(reply + JSON.parse(data)));
  events.addEventListener("retrying", ({ data }) =>
    keepingTheEnd(() => {
      retrying = JSON.parse(data);
    }),
  );
}
