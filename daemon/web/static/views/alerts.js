// Open alerts with their evidence, and those that have cleared.

import { get, post } from "../api.js";
import { button, facts, fill, h, nothing, refill } from "../dom.js";
import { changed, isLost, live } from "../live.js";
import { badge, notice } from "../status.js";
import { ago, capital, minute, plain, seconds } from "../words.js";
import { answers } from "./question.js";

const UNITS = { k_day: "°C a day", c: "°C", k: "°C", m: "m", days: "days", ppm: "ppm", pct: "%" };
const UNIT_KEY = new RegExp(`^(.+?)_(${Object.keys(UNITS).join("|")})$`);
const NAMES = {
  excess: "Warmer than sound grain by",
  excesses: "By sensor",
  rate: "Gaining",
  age: "Going on for",
  temps: "Readings",
  may_be_drift: "May be a drifting sensor",
  value: "Found",
  low: "At least",
  high: "At most",
  x: "x",
  y: "y",
};

function worded(key, value, inherited) {
  const [, stem = key, suffix] = UNIT_KEY.exec(key) ?? [];
  const unit = UNITS[suffix] ?? inherited;
  return { name: NAMES[stem] ?? plain(stem), words: valueWords(value, unit) };
}

function valueWords(value, unit) {
  if (value == null) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return unit ? `${value} ${unit}` : String(value);
  if (typeof value === "string")
    return /^\d{4}-.*T.*Z$/.test(value) ? minute(seconds(value)) : value;
  if (Array.isArray(value)) return value.map((each) => valueWords(each, unit)).join("; ");
  // With a unit from outside, the keys are sensors' names.
  const part = ([key, each]) =>
    unit || typeof each === "string"
      ? { name: key, words: valueWords(each, unit) }
      : worded(key, each);
  return Object.entries(value)
    .map(part)
    .map(({ name, words }) => `${name} ${words}`)
    .join(", ");
}

function evidence(alert) {
  const { unit, limits, ...others } = alert.evidence;
  const bounded = (key) => unit && ["value", "low", "high"].includes(key) && plain(unit);
  const rows = Object.entries(others).map(([key, value]) => worded(key, value, bounded(key)));
  for (const { name, crossed, date, latest } of limits ?? [])
    rows.push({
      name,
      words: crossed ? "reached" : date ? `about ${date}` : latest && `by ${latest}`,
    });
  return (
    rows.length > 0 &&
    h(
      "details",
      { id: `evidence-${alert.id}` },
      h("summary", "Evidence"),
      facts(rows.map(({ name, words }) => [capital(name), words])),
    )
  );
}

const binOf = (alert) => live.site.bins.find((each) => each.name === alert.bin);

function heading(alert, withPlace) {
  const bin = binOf(alert);
  const place = withPlace && [
    " · ",
    bin ? h("a", { href: `#/bin/${bin.name}` }, bin.label) : alert.bin,
  ];
  return h("div.heading", h("h3", alert.title, place), badge(alert.severity));
}

function body(alert) {
  const outcome = h("div", { role: "alert" });
  const acknowledge = () =>
    post("acknowledge", { id: alert.id }).then(changed, (error) =>
      fill(outcome, notice("critical", error.message)),
    );
  const raisedS = seconds(alert.raised_time);
  const asked = alert.kind === "fumigation_unknown" && binOf(alert);
  const action = asked ? "Ask on site, and answer here. Acknowledging is no answer." : alert.action;
  return [
    h("p", alert.message),
    h("p", h("b", "What to do. "), action),
    asked && answers(asked),
    evidence(alert),
    h(
      "div.heading",
      h("span.muted", `Since ${minute(raisedS)}, ${ago(raisedS)}`),
      alert.acknowledged
        ? h("span.seen", "Acknowledged")
        : button("Acknowledge", acknowledge, asked ? "plain" : "main"),
    ),
    outcome,
  ];
}

export const openAlert = (alert, withPlace) =>
  h(`article.card.alert.${alert.severity}`, heading(alert, withPlace), body(alert));
export const foldedAlert = (alert) =>
  h(
    `details.card.alert.${alert.severity}`,
    { id: `alert-${alert.id}` },
    h("summary", heading(alert)),
    body(alert),
  );

function pastAlert({ alert, raised_s, acknowledged_s, cleared_s, ending }) {
  const seen = acknowledged_s ? `acknowledged ${minute(acknowledged_s)}` : "not acknowledged";
  return h(
    "article.card.alert",
    heading(alert, true),
    h("p.muted", `${minute(raised_s)} to ${minute(cleared_s)}, ${seen}`),
    h("p", alert.message),
    h("p", h("b", "Cleared. "), ending),
    evidence(alert),
  );
}

export function alertsView() {
  const [open, past] = [h("div.stack"), h("div.stack")];
  let episodes = [];
  let openIds = null;

  async function read(skip) {
    const found = await get("alerts", { skip });
    episodes = [...episodes.slice(0, skip), ...found.episodes];
    const more =
      episodes.length < found.count && button("Show older ones", () => read(episodes.length));
    refill(
      past,
      episodes.length ? episodes.map(pastAlert) : nothing("No alert has cleared yet."),
      more,
    );
  }

  const none = () => nothing(isLost() ? "None was open at the last contact." : "No alert is open.");
  return {
    node: [h("h1", "Open alerts"), open, h("h1", "Cleared"), past],
    live: () =>
      refill(
        open,
        live.site.alerts.length ? live.site.alerts.map((each) => openAlert(each, true)) : none(),
      ),
    async update() {
      const ids = live.site.alerts
        .map((each) => each.id)
        .sort()
        .join();
      if (ids !== openIds) await read(0);
      openIds = ids;
    },
  };
}
