// Brings the page in line with the server's newest rendering, by changing only what the server has changed.
//
// Each live region has a copy as the server last rendered it. What is the same in the copy and in the new rendering is
// not touched, so it keeps its scroll, selection, focus and value, and whatever the user or a script did to it.

import { all } from "./dom.js";

/** The attributes that make an element another thing, and not the same thing changed. */
const IDENTITY = ["id", "class", "action", "name", "datetime"];

/** Nothing in it loads or runs. */
const copies = document.implementation.createHTMLDocument();
/**
 * The page's node for each node of a copy.
 * @type {WeakMap<Node, ChildNode>}
 */
const shown = new WeakMap();
/** @type {Map<string, Element>} */
const regions = new Map();

/** For before any script has changed the page. */
export function copyRegions() {
  for (const region of all(document, "[data-live]")) {
    const copy = copies.importNode(region, true);
    pair(copy, region);
    regions.set(region.id, copy);
  }
}

/**
 * @param {Document} page
 * @returns {HTMLElement[]} The regions that changed.
 */
export function patchRegions(page) {
  return all(page, "[data-live]").flatMap((fresh) => {
    const copy = regions.get(fresh.id);
    if (!copy || copy.isEqualNode(fresh)) return [];
    patch(copy, fresh);
    return document.getElementById(fresh.id) ?? [];
  });
}

/**
 * @param {Node} copy
 * @param {ChildNode} node
 */
function pair(copy, node) {
  shown.set(copy, node);
  for (let from = copy.firstChild, to = node.firstChild; from && to; from = from.nextSibling, to = to.nextSibling) {
    pair(from, to);
  }
}

/**
 * @param {ChildNode} copy
 * @returns {ChildNode}
 */
function draw(copy) {
  const node = document.importNode(copy, true);
  pair(copy, node);
  return node;
}

/**
 * @param {ChildNode} copy
 * @param {ChildNode} fresh
 */
function patch(copy, fresh) {
  if (copy.isEqualNode(fresh)) return;
  const node = shown.get(copy);
  if (copy instanceof Element && fresh instanceof Element && node instanceof Element) {
    patchAttributes(copy, fresh, node);
    if (!fresh.hasAttribute("data-client")) patchChildren(copy, fresh, node);
  } else if (copy instanceof Text && fresh instanceof Text && node instanceof Text) {
    // Text that only grows keeps its selection.
    if (fresh.data.startsWith(node.data)) node.appendData(fresh.data.slice(node.length));
    else node.data = fresh.data;
    copy.data = fresh.data;
  }
}

/**
 * @param {Element} copy
 * @param {Element} fresh
 * @param {Element} node
 */
function patchAttributes(copy, fresh, node) {
  for (const name of new Set([...copy.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === copy.getAttribute(name)) continue;
    for (const element of [copy, node]) {
      if (value === null) element.removeAttribute(name);
      else element.setAttribute(name, value);
    }
  }
}

/**
 * @param {Element} copy
 * @param {Element} fresh
 * @param {Element} node
 */
function patchChildren(copy, fresh, node) {
  const [before, after] = [[...copy.childNodes], [...fresh.childNodes]];
  const isAsDrawn =
    node.childNodes.length === before.length && before.every((child, at) => shown.get(child) === node.childNodes[at]);
  if (!isAsDrawn) {
    // Where both a script and the server have made a change, the server's is the true one.
    if (copy.innerHTML === fresh.innerHTML) return;
    copy.replaceChildren(...after);
    node.replaceChildren(...after.map(draw));
    return;
  }
  const earlier = match(before, after);
  const kept = new Set(earlier.values());
  for (const child of before.filter((child) => !kept.has(child))) {
    shown.get(child)?.remove();
    child.remove();
  }
  let next = copy.firstChild;
  for (const child of after) {
    const old = earlier.get(child);
    if (old) patch(old, child);
    if (old === next) {
      next = old.nextSibling;
    } else {
      node.insertBefore((old && shown.get(old)) ?? draw(child), (next && shown.get(next)) ?? null);
      copy.insertBefore(old ?? child, next);
    }
  }
}

/**
 * Finds each new child's earlier self: by its id, by being unchanged, or else by its kind and its place.
 * @param {ChildNode[]} before
 * @param {ChildNode[]} after
 * @returns {Map<ChildNode, ChildNode>}
 */
function match(before, after) {
  /** @param {ChildNode} child */
  const name = (child) =>
    child instanceof Element ? (child.id ? `${child.tagName}#${child.id}` : child.outerHTML) : "";
  /** @type {Map<string, ChildNode[]>} */
  const named = new Map();
  for (const child of before) {
    const key = name(child);
    named.set(key, [...(named.get(key) ?? []), child]);
  }
  named.delete("");
  /** @type {Map<ChildNode, ChildNode>} */
  const earlier = new Map();
  for (const child of after) {
    const old = named.get(name(child))?.shift();
    if (old) earlier.set(child, old);
  }
  const taken = new Set(earlier.values());
  let next = before[0] ?? null;
  for (const child of after) {
    let old = earlier.get(child) ?? null;
    for (let other = next; !old && other && !taken.has(other); other = other.nextSibling) {
      if (kind(other) === kind(child)) old = other;
    }
    if (!old) continue;
    earlier.set(child, old);
    taken.add(old);
    next = old.nextSibling;
  }
  return earlier;
}

/**
 * A button that says or does anything else is another button.
 * @param {ChildNode} child
 * @returns {string}
 */
function kind(child) {
  if (!(child instanceof Element)) return child.nodeName;
  if (child instanceof HTMLButtonElement) return child.outerHTML;
  // A link to the same page is the same link, whatever its query carries along.
  const page = child.getAttribute("href")?.split("?")[0];
  return JSON.stringify([child.tagName, page, ...IDENTITY.map((name) => child.getAttribute(name))]);
}
