// Every bin, the worst first.

import { h, refill } from "../dom.js";
import { isLost, live } from "../live.js";
import { badge, icon, isOld, notice, statusOf } from "../status.js";
import { ago, counted, degrees } from "../words.js";

export const alertsOf = (bin) => live.site.alerts.filter((each) => bin.alerts.includes(each.id));

// The store's and the clock's alerts name every bin, though the trouble is in none of them.
const ownAlerts = () => live.site.alerts.filter((each) => each.part || !each.bins.length);
const isNeedy = (bin) =>
  bin.is_stale || alertsOf(bin).some((each) => !each.part && each.severity !== "info");

export function verdict() {
  const { bins, alerts, troubles } = live.site;
  const having = (...statuses) => bins.filter((each) => statuses.includes(statusOf(each)));
  const [needy, unsure, empty] = [
    having("critical", "stale", "warning").filter(isNeedy),
    having("unsure"),
    having("empty"),
  ];
  const some = (found) =>
    bins.length === 1 ? "The bin" : `${found.length} of ${bins.length} bins`;
  const own = ownAlerts().find((each) => each.severity !== "info");
  if (isLost()) return { status: "stale", words: "No contact" };
  if (needy.length)
    return {
      status: needy[0].status,
      words: `${some(needy)} need${needy.length === 1 ? "s" : ""} attention`,
    };
  if (own || troubles.length)
    return { status: own?.severity ?? "warning", words: "The monitor needs attention" };
  if (unsure.length) return { status: "unsure", words: `${some(unsure)} cannot be fully judged` };
  if (empty.length === bins.length) return { status: "empty", words: "No grain is in store" };
  const sealed = bins.filter((each) => each.fumigation);
  if (alerts.length)
    return {
      status: "info",
      words: sealed.length ? `${some(sealed)} under fumigation` : counted(alerts.length, "notice"),
    };
  return { status: "ok", words: "No bin needs attention" };
}

export function contents({ state, read_s, fumigation, is_stale, is_overdue, has_sensors }) {
  const lot = state?.lot ? `Lot ${state.lot}` : "No lot";
  const words = state
    ? [
        lot,
        state.crop,
        has_sensors && `${is_stale && !is_overdue ? "tried" : "read"} ${ago(read_s)}`,
      ]
        .filter(Boolean)
        .join(" · ")
    : "Not read yet";
  return [h("p.muted", words), fumigation && h("p.sealed", "Under fumigation")];
}

export function figures(bin) {
  const { state, life, fan } = bin;
  const rows = [
    state?.sensors > 0 && ["Hottest", degrees(state.max_c), state.hottest],
    state?.sensors > 0 && ["Mean", degrees(state.mean_c)],
    life && ["Days left, forecast", ...life],
    state?.co2_ppm != null && ["CO2", `${Math.round(state.co2_ppm)} ppm`],
    state?.mould && ["Smells", state.mould],
    fan?.run && ["Fan", "Run it"],
    fan?.reason === "may_be_burning" && ["Fan", "Keep it off"],
  ];
  const figure = ([name, value, more]) =>
    h("div", h("dt", name), h("dd", value, more && h("small", more)));
  return h(isOld(bin) ? "dl.figures.old" : "dl.figures", rows.filter(Boolean).map(figure));
}

function binCard(bin) {
  const [worst, ...others] = alertsOf(bin);
  const also = [...new Set(others.map((each) => each.title))]
    .filter((each) => each !== worst.title)
    .join(", ");
  const isDoubted = !worst || worst.part || worst.severity === "info" || bin.is_stale;
  const title = worst && `${worst.title}${worst.acknowledged ? ", acknowledged" : ""}`;
  return h(
    `a.card.bin.${statusOf(bin)}`,
    { href: `#/bin/${bin.name}` },
    h("div.heading", h("h2", bin.label), badge(statusOf(bin))),
    contents(bin),
    isDoubted && bin.doubts.length > 0 && h("p", bin.doubts.join(" ")),
    worst && h("p.reason", h("b", title.endsWith("?") ? `${title} ` : `${title}. `), worst.message),
    also && h("p.muted", `Also: ${also}`),
    figures(bin),
  );
}

export function glanceView() {
  const [head, grid] = [h("div"), h("div.bins")];
  const draw = () => {
    const { status, words } = verdict();
    refill(
      head,
      h(`h1.verdict.${status}`, icon(status), words),
      live.site.troubles.map((each) => notice("warning", each)),
      ownAlerts().map((each) =>
        notice(each.severity, h("a", { href: "#/alerts" }, each.part ? each.title : each.message)),
      ),
    );
    refill(grid, live.site.bins.map(binCard));
  };
  const limit = h(
    "p.muted.footnote",
    "Sensors see only the grain near them, so no alert does not prove that all of it is sound.",
  );
  return { node: [head, grid, limit], live: draw };
}
