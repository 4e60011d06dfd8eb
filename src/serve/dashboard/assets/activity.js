// What each task is doing now.

import { all, setText } from "./dom.js";
import { guardingPresses } from "./presses.js";

/**
 * The words, by each task's number.
 * @type {Record<string, string>}
 */
let activities = {};

export function showActivities() {
  for (const element of all(document, "[data-activity]")) {
    setText(element, activities[element.getAttribute("data-activity") ?? ""] ?? "");
  }
}

/** @param {EventSource} events */
export function hearActivities(events) {
  /** @param {typeof activities} now */
  const show = (now) => {
    activities = now;
    guardingPresses(showActivities);
  };
  events.addEventListener("activities", ({ data }) => show(JSON.parse(data)));
  events.addEventListener("error", () => show({}));
}
