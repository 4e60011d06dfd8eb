// The chat's end, and the PM's reply as it arrives.

/**
 * In the chat, a reader who is at the end stays there.
 * @param {() => void} change
 */
export function keepingTheEnd(change) {
  const page = document.documentElement;
  const isAtEnd = page.scrollHeight - page.scrollTop - page.clientHeight < 60;
  change();
  if (isAtEnd) goToEnd();
}

export function goToEnd() {
  if (document.querySelector("[data-follow]")) scrollTo(0, document.documentElement.scrollHeight);
}

/** @param {EventSource} events */
export function hearChat(events) {
  events.addEventListener("typing", ({ data }) =>
    keepingTheEnd(() => document.querySelector("[data-typing]")?.append(JSON.parse(data))),
  );
  events.addEventListener("retrying", ({ data }) =>
    document.getElementById("retrying")?.replaceChildren(JSON.parse(data)),
  );
}
