// Numbers, and times in the site's zone.

import { live } from "./live.js";

export const DAY_S = 86400;
const formats = new Map();

function format(timeS, options, locale = "en-GB") {
  const timeZone = live.site.timezone ?? undefined;
  const key = JSON.stringify([timeZone, options, locale]);
  if (!formats.has(key))
    formats.set(key, new Intl.DateTimeFormat(locale, { timeZone, ...options }));
  return formats.get(key).format(1000 * timeS);
}

export const day = (timeS) => format(timeS, { dateStyle: "medium" });
export const minute = (timeS) => format(timeS, { dateStyle: "medium", timeStyle: "short" });
// Sweden writes dates as date fields take them.
export const isoDay = (timeS) => format(timeS, { dateStyle: "short" }, "sv-SE");
export const seconds = (isoTime) => Date.parse(isoTime) / 1000;

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const degrees = (valueC) => (valueC == null ? "–" : `${valueC.toFixed(1)} °C`);
export const signed = (value) =>
  Math.abs(value) < 0.05 ? "0.0" : `${value > 0 ? "+" : "−"}${Math.abs(value).toFixed(1)}`;
export const plain = (key) => key.replaceAll("_", " ");
export const capital = (words) => words[0].toUpperCase() + words.slice(1);

export function duration(spanS) {
  if (spanS < 90) return `${Math.round(spanS)} s`;
  if (spanS < 90 * 60) return `${Math.round(spanS / 60)} min`;
  if (spanS < 2 * DAY_S) return `${Math.round(spanS / 3600)} h`;
  return counted(Math.round(spanS / DAY_S), "day");
}

export function ago(timeS) {
  const ageS = live.site.now_s + (Date.now() - live.heardMs) / 1000 - timeS;
  if (ageS < -60) return "at a time ahead of the clock";
  return ageS < 60 ? "just now" : `${duration(Math.max(ageS, 90))} ago`;
}
