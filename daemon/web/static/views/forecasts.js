// What is forecast for the bin's lot, how sure that is and what it rests on; and the fan advice.

import { get } from "../api.js";
import { chart, key } from "../chart.js";
import { card, fill, h, nothing, table } from "../dom.js";
import { notice } from "../status.js";
import { DAY_S, capital, day, degrees } from "../words.js";

const NO_FORECAST =
  "Nothing is forecast. That takes a loaded lot whose crop has models, and sensors in its grain.";
const GO_BY_ALERTS =
  "An alert says that this grain may be spoiling. Go by that: forecasts are made once a day, and know only what the sensors read.";

// Days from now, on a line that reaches a little past what is known.
function lifeBar({ value, low, high }) {
  const endDays = 1.15 * Math.max(high ?? 0, value ?? 0, (low ?? 0) * (high == null ? 1.5 : 1), 30);
  const place = (kind, from, to) => {
    const part = h(`i.${kind}`);
    Object.assign(part.style, {
      left: `${(100 * from) / endDays}%`,
      width: `${(100 * (to - from)) / endDays}%`,
    });
    return part;
  };
  const bar = h(
    "div.life",
    place("sure", 0, low ?? 0),
    place("bounds", low ?? 0, high ?? endDays),
    value != null && place("best", value, value),
  );
  const ends = h(
    "div.heading.muted",
    h("small", "now"),
    h("small", `${Math.round(endDays).toLocaleString("en")} days`),
  );
  return [
    bar,
    ends,
    key([
      low > 0 && ["sure", "very likely keeps"],
      ["bounds", "likely to run out in here"],
      value != null && ["best", "best estimate"],
    ]),
  ];
}

function outlook(forecast) {
  const { made_s, measured, limits, title, unit, unit_words } = forecast;
  const steps = new Map([
    [made_s, forecast],
    ...forecast.outlook.map((each) => [made_s + each.days * DAY_S, each]),
  ]);
  const results = new Map(measured);
  const xs = [...new Set([...results.keys(), ...steps.keys()])].sort((a, b) => a - b);
  const line = (label, pick, style) => {
    const values = xs.map((x) => pick(x) ?? null);
    return { label, values: values.some((each) => each != null) && values, ...style };
  };
  const bound = { tone: "forecast", width: 1, dash: [2, 3] };
  const margin = 0.03 * (xs.at(-1) - xs[0]);
  const plot = chart(`${title}: the outlook`, 230);
  const isLog =
    unit === "growth_factor" &&
    [...steps.values()].every((each) => each.low !== 0) &&
    forecast.outlook.at(-1).high > 20;
  const draw = () =>
    plot.draw({
      xs,
      isLog,
      unit: unit_words,
      leastSpan: 1,
      span: [xs[0] - margin, xs.at(-1) + margin],
      band: ["At most", "At least"],
      include: limits.map((each) => each.value),
      limits: limits.map(({ value, name }) => ({ value, words: name })),
      lines: [
        line("Forecast", (x) => steps.get(x)?.value, {
          tone: "forecast",
          dash: [7, 4],
          hasDots: true,
        }),
        line("At most", (x) => steps.get(x)?.high, bound),
        line("At least", (x) => steps.get(x)?.low, bound),
        line("Measured", (x) => results.get(x), { tone: "mean", width: 0, hasDots: true }),
      ],
    });
  return { node: plot.node, draw };
}

function forecastCard(forecast) {
  const { name, title, details, layers, amount, unit_words, place, basis_words } = forecast;
  const since = forecast.since ? `Since the ${forecast.since} on ${forecast.since_date}. ` : "";
  // "At most 3,000 days" is true of grain that is too hot for its model, but reads as comfort.
  const isOnlyCapped = name === "storage_life" && forecast.low == null && forecast.high > 0;
  const isKnown = amount !== "unknown" && !isOnlyCapped;
  const picture =
    isKnown && (name === "storage_life" ? { node: lifeBar(forecast) } : outlook(forecast));
  const row = (each) => [
    `${each.depth_m} m`,
    degrees(each.temp_c),
    `${each.moisture_pct.toFixed(1)} %`,
    each.amount,
  ];
  const node = h(
    forecast.is_stale ? "section.card.old" : "section.card",
    h("div.heading", h("h2", title), h("span.tag", `Forecast of ${day(forecast.made_s)}`)),
    forecast.is_stale && notice("stale", "This forecast is out of date."),
    h("p.lead", isKnown ? `${amount} ${unit_words}` : "Unknown"),
    isKnown &&
      h(
        "p",
        `${since}At the worst place, near ${place.sensor}, ${place.depth_m} m deep. It is ${basis_words}.`,
      ),
    picture?.node,
    h(
      "ul",
      details.map((each) => h("li", each)),
    ),
    layers.length > 0 &&
      h(
        "details",
        h("summary", "By layer"),
        table(["Depth", "Temperature", "Moisture", capital(unit_words)], layers.map(row)),
      ),
  );
  return { node, draw: picture?.draw };
}

function fanCard({ advice, why, hours_needed }) {
  const hours = hours_needed ? ` About ${hours_needed} fan hours are still needed.` : "";
  return card("Fan", h("p.lead", advice ? capital(advice) : "No advice"), h("p", why + hours));
}

export function forecastsTab(bin) {
  const node = h("div.stack.pairs");
  let shown = null;

  async function read() {
    const found = await get("forecasts", { bin: bin().name });
    const news = JSON.stringify([found, bin().fan?.why, bin().is_spoiling]);
    if (news === shown) return;
    shown = news;
    const cards = found.map(forecastCard);
    const about = h(
      "p.muted.footnote",
      "These are estimates for the worst place in the bin. Figures in brackets are 90 % bounds. Laboratory results correct them.",
    );
    fill(
      node,
      bin().is_spoiling && cards.length > 0 && notice("warning", GO_BY_ALERTS),
      cards[0]?.node,
      bin().fan && fanCard(bin().fan),
      cards.slice(1).map((each) => each.node),
      cards.length ? about : nothing(NO_FORECAST),
    );
    for (const each of cards) each.draw?.();
  }

  return { node, read };
}
