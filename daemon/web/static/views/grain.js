// The bin's map with its time slider, and the history of the sensor that is chosen on it.

import { get } from "../api.js";
import { chart, key } from "../chart.js";
import { card, choices, fill, h, nothing } from "../dom.js";
import { colourBar, layers, plan, readingWords, sections } from "../map.js";
import { period } from "../period.js";
import { notice } from "../status.js";
import { day, minute, signed } from "../words.js";
import { alertsOf } from "./glance.js";

const STEPS = 500;
const QUANTITIES = [
  ["temps_c", "Temperature"],
  ["strayed_k", "Against expected"],
];

function explanation({ quantity, frame }) {
  if (quantity === "temps_c") return null;
  if (frame.strayed_since_s == null)
    return "Nothing is expected yet: that takes a few days of readings of this grain.";
  if (frame.strayed_k.every((each) => each == null))
    return "This needs at least four working sensors at one depth, in grain.";
  return `How much more each sensor has warmed since ${day(frame.strayed_since_s)} than the most similar ones of its layer.`;
}

function firstChoice({ sensors, frame, alerted }) {
  const heat = (n) =>
    (alerted.has(sensors[n].name) ? 1000 : 0) +
    (frame.covered[n] ? (frame.temps_c[n] ?? -999) : -999);
  return [...sensors.keys()].reduce((best, n) => (heat(n) > heat(best) ? n : best));
}

export function grainTab(bin, redraw) {
  const node = h("div.stack");
  if (!bin().has_sensors)
    return { node: fill(node, nothing("This bin has no temperature cables.")), async read() {} };
  const state = { quantity: "temps_c", onchoose: choose };
  const [drawing, when, reading] = [h("div.maps"), h("output"), h("p.reading")];
  const picker = h("select", { "aria-label": "Sensor" });
  const slider = h("input", {
    type: "range",
    min: 0,
    max: STEPS,
    value: STEPS,
    "aria-label": "Time",
    oninput: redraw,
  });
  const history = chart("The chosen sensor's temperature");
  const humidity = chart("The humidity at the chosen sensor", 170);
  let geometry, span, charted;

  function choose(n) {
    state.chosen = n;
    draw();
    redraw();
  }

  function draw() {
    const { frame, sensors, chosen, quantity } = state;
    when.textContent = frame ? minute(frame.read_s) : "";
    reading.hidden = !frame;
    if (!frame) return fill(drawing, nothing("Nothing had been read by then."));
    const { name, x_m, y_m, depth_m } = sensors[chosen];
    const strayed =
      frame.strayed_k[chosen] == null
        ? ""
        : `, ${signed(frame.strayed_k[chosen])} °C against expected`;
    picker.selectedIndex = chosen;
    fill(
      reading,
      h("b", `${name}: ${readingWords(frame, chosen, name)}`),
      `${strayed}. `,
      h("span.muted", `${depth_m} m deep at x ${x_m} m, y ${y_m} m`),
    );
    const cells = frame.is_stale ? "div.cells.old" : "div.cells";
    fill(
      drawing,
      frame.is_stale &&
        notice(
          "stale",
          `Nothing is stored for that time. These readings are from ${minute(frame.read_s)}.`,
        ),
      explanation(state) && h("p.muted", explanation(state)),
      h("div.views", [
        state.cables.length > 1 &&
          h("div.from-above", h("h3", "Layers, from above"), h(cells, layers(state))),
        h("div.from-side", h("h3", "Sections, from the side"), h(cells, sections(state))),
      ]),
      h(
        "div.legend",
        colourBar(quantity),
        key([
          ["chosen", "chosen"],
          state.alerted.size > 0 && ["alerted", "in an alert"],
          frame.temps_c.includes(null) && ["silent", "no reading"],
          frame.covered.includes(false) && ["bare", "above the grain"],
        ]),
      ),
    );
  }

  function build() {
    Object.assign(
      state,
      { sensors: geometry.sensors, depthsM: geometry.layer_depths_m, chosen: null },
      plan(geometry.sensors),
    );
    span = period(() => geometry.first_s, redraw);
    fill(
      picker,
      geometry.sensors.map((each) => h("option", each.name)),
    ).onchange = () => choose(picker.selectedIndex);
    const show = (quantity) => {
      state.quantity = quantity;
      draw();
    };
    fill(
      node,
      card(
        null,
        h("div.controls", choices("Show", QUANTITIES, state.quantity, show), span.node),
        h("label.slider", slider, when),
        h("div", drawing, reading),
      ),
      card(null, h("div.heading.left", h("h2", "History of"), picker), history.node, humidity.node),
    );
  }

  async function drawHistory(from_s, before_s) {
    const sensor = state.sensors[state.chosen].name;
    const wanted = JSON.stringify([sensor, from_s, before_s]);
    if (wanted === charted) return;
    const { times_s, lines, gaps } = await get("sensor", {
      bin: bin().name,
      sensor,
      from_s,
      before_s,
    });
    const shared = { xs: times_s, span: [from_s, before_s], gaps, onzoom: span.zoom };
    history.draw({
      ...shared,
      unit: "°C",
      band: ["Highest", "Lowest"],
      limits: [{ value: geometry.limit_c, words: "limit" }],
      lines: [
        { label: "Highest", values: lines.high_c, tone: "hottest", width: 0, isHidden: true },
        { label: "Lowest", values: lines.low_c, tone: "hottest", width: 0, isHidden: true },
        {
          label: "Its layer's mean",
          values: state.cables.length > 1 && lines.layer_c,
          tone: "mean",
          width: 1.5,
          dash: [5, 3],
        },
        { label: sensor, values: lines.mean_c, tone: "hottest" },
      ],
    });
    humidity.node.hidden = !lines.rh_pct;
    if (lines.rh_pct)
      humidity.draw({
        ...shared,
        unit: "%",
        lines: [{ label: "Relative humidity", values: lines.rh_pct, tone: "outdoors" }],
      });
    charted = wanted;
  }

  async function read() {
    const found = await get("bin", { bin: bin().name });
    if (found.first_s == null) return fill(node, nothing("No sweep of this bin is stored yet."));
    const isOther = JSON.stringify(found.sensors) !== JSON.stringify(geometry?.sensors);
    geometry = found;
    if (isOther) build();
    const [fromS, beforeS] = span.span();
    const isNow = slider.valueAsNumber === STEPS && span.isLive();
    const at_s = isNow ? null : fromS + ((beforeS - fromS) * slider.valueAsNumber) / STEPS;
    state.frame = await get("map", { bin: bin().name, at_s });
    state.alerted = new Set(isNow ? alertsOf(bin()).flatMap((each) => each.sensors) : []);
    state.chosen ??= state.frame ? firstChoice(state) : 0;
    draw();
    await drawHistory(fromS, beforeS);
  }

  return { node, read };
}
