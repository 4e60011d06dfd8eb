// Each time, as the time from now.

import { setText, words } from "./dom.js";

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {ParentNode} root */
export function tellTimes(root) {
  const format = new Intl.RelativeTimeFormat(document.documentElement.lang);
  for (const time of root.querySelectorAll("time")) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
    const near = seconds > 2 ? "soon" : "just-now";
    setText(time, unit ? format.format(Math.round(seconds / unit[1]), unit[0]) : words(near));
  }
}
