// The diff's colours.

import { all, load } from "./dom.js";

/**
 * For the whole page at first, and then for each part that is drawn again.
 * @param {ParentNode} root
 */
export function decorateDiff(root) {
  // Without its colours, the diff is still whole.
  for (const diff of all(root, "[data-plain]")) colour(diff).catch(console.warn);
}

/**
 * Only a line with the very same text is replaced, so this can't change what the page says.
 * @param {HTMLElement} diff
 */
async function colour(diff) {
  const url = new URL(location.href);
  url.searchParams.set("colour", "on");
  const coloured = all(await load(url), "td.code");
  all(diff, "td.code").forEach((plain, index) => {
    const line = coloured[index];
    if (line?.textContent === plain.textContent) plain.replaceWith(line);
  });
}
