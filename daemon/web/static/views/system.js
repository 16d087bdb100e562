// How the monitor itself is doing.

import { request } from "../api.js";
import { button, card, facts, h, refill } from "../dom.js";
import { isLost, live, poll } from "../live.js";
import { icon, notice } from "../status.js";
import { capital, counted, duration, minute } from "../words.js";

function check(status, name, words) {
  return h("li", icon(isLost() ? "stale" : status), h("div", h("b", name), h("span.muted", words)));
}

const alertsAbout = (part) => live.site.alerts.filter((each) => each.part === part);

function storeCheck({ store_error, store_mb, disk_free_mb }) {
  const alerts = alertsAbout("store");
  const words = [
    store_error && `It cannot be written: ${store_error}.`,
    ...alerts.map((each) => `${each.title}.`),
    `${store_mb ?? "?"} MB, and ${disk_free_mb.toLocaleString("en")} MB free.`,
  ];
  const status = store_error ? "critical" : (alerts[0]?.severity ?? "ok");
  return check(status, "Store", words.filter(Boolean).join(" "));
}

function clockCheck({ clock_trusted }) {
  const { clock_dispute, now_s } = live.site;
  const [status, words] = clock_dispute
    ? ["warning", `${clock_dispute} This page goes by granaryd's.`]
    : clock_trusted
      ? ["ok", "Set by NTP."]
      : ["unsure", "Not set by NTP, so times may be far off."];
  return check(status, "Clock", `${minute(now_s)}. ${words}`);
}

function checks({ health, broker, noses, siren }) {
  const isOverdue = live.site.bins.some((each) => each.is_overdue);
  const answers = isOverdue ? "It last answered, but sweeps are overdue." : "Answers.";
  const bus = ([name, { ok, why, notes }]) =>
    check(
      { true: isOverdue ? "stale" : "ok", false: "critical", null: "unsure" }[ok],
      `Bus ${name}`,
      [ok ? answers : ok === null ? "Not tried yet." : `Down: ${why}.`, ...notes].join(" "),
    );
  return [
    check(
      broker.connected && !health.broker_error ? "ok" : "critical",
      "MQTT broker",
      `${broker.connected ? "Connected" : "No connection"} to ${broker.at}. ${counted(health.outbox_depth, "event")} waiting. ${health.broker_error ?? ""}`,
    ),
    storeCheck(health),
    clockCheck(health),
    Object.entries(health.buses).map(bus),
    Object.entries(noses).map(([name, doing]) =>
      check("info", `Nose ${name}`, `${capital(doing)}.`),
    ),
    siren &&
      check(
        siren.failure ? "critical" : "ok",
        "Siren",
        siren.failure ?? (siren.on ? "Sounding." : "Silent."),
      ),
  ];
}

export function systemView() {
  const node = h("div.stack");
  const signOut = () => request("api/session", { method: "DELETE" }).finally(poll);
  const draw = () => {
    const { system, troubles, timezone, has_password } = live.site;
    const { health, models } = system;
    const about = facts([
      ["Version", health.version],
      ["Running for", duration(health.uptime_s)],
      ["Time zone", timezone],
      [
        "Samples missed",
        health.ticks ? `${health.missed_ticks} of ${health.ticks.toLocaleString("en")}` : null,
      ],
      ...Object.entries(models).map(([slot, name]) => [`Model for ${slot}`, name ?? "none"]),
    ]);
    refill(
      node,
      troubles.map((each) => notice("warning", each)),
      card(null, h("ul.checks", checks(system))),
      card("granaryd", about, has_password && h("div.buttons", button("Sign out", signOut))),
    );
  };
  return { node: [h("h1", "System"), node], live: draw };
}
