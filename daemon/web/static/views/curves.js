// Grain, headspace and outdoor air together, with what happened meanwhile.

import { get } from "../api.js";
import { chart, key } from "../chart.js";
import { card, fill, h, nothing, table } from "../dom.js";
import { period } from "../period.js";
import { capital, counted, duration, minute } from "../words.js";

const MOST_LISTED = 100;
const LAYER_TONES = 6;

const airLines = (outdoors, headspace, headspaceWidth) => [
  { label: "Outdoors", values: outdoors, tone: "outdoors", width: 1 },
  { label: "Headspace", values: headspace, tone: "headspace", width: headspaceWidth, dash: [4, 2] },
];

function happenings({ marks, gaps }) {
  const silences = gaps.map(([from, to]) => ({
    at_s: from,
    kind: "gap",
    title: "Gap",
    words: `Nothing was read for ${duration(to - from)}.`,
  }));
  const all = [...marks, ...silences].sort((a, b) => b.at_s - a.at_s);
  if (!all.length) return nothing("No alert, entry or gap lies in this period.");
  const row = ({ at_s, kind, title, words }) => [
    minute(at_s),
    h("b.marked", h(`i.${kind}`), title),
    words && capital(words),
  ];
  const rest = all.length - MOST_LISTED;
  return [
    table(["When", "What", "Details"], all.slice(0, MOST_LISTED).map(row)),
    rest > 0 && h("p.muted", `A shorter period shows the ${counted(rest, "earlier one")}.`),
  ];
}

export function curvesTab(bin, redraw) {
  const node = h("div.stack");
  const [meaning, list] = [h("div"), h("div")];
  const main = chart("Temperatures of the grain and the air", 340);
  const others = ["Layers, mean °C", "Relative humidity, %", "CO2, ppm"].map((title) => {
    const each = chart(title, 200);
    return { ...each, card: card(title, each.node) };
  });
  let geometry, span;

  async function read() {
    geometry = await get("bin", { bin: bin().name });
    if (geometry.first_s == null) return fill(node, nothing("No sweep of this bin is stored yet."));
    if (!span) {
      span = period(() => geometry.first_s, redraw);
      fill(
        node,
        card(null, h("div.controls", h("h2", "Grain and air, °C"), span.node), main.node, meaning),
        others.map((each) => each.card),
        card("What happened", list),
      );
    }
    const [from_s, before_s] = span.span();
    const found = await get("curves", { bin: bin().name, from_s, before_s });
    const { lines, gaps, marks, fan_runs, fumigations } = found;
    const strips = [
      { tone: "fan", spans: fan_runs },
      { tone: "fumigation", spans: fumigations },
    ];
    const shared = { xs: found.times_s, span: [from_s, before_s], gaps, strips, onzoom: span.zoom };
    main.draw({
      ...shared,
      marks,
      unit: "°C",
      band: ["Hottest", "Coldest"],
      limits: [{ value: geometry.limit_c, words: "limit" }],
      lines: [
        ...airLines(lines.ambient_c, lines.headspace_c, 1),
        { label: "Coldest", values: lines.coldest_c, tone: "muted", width: 1 },
        { label: "Grain mean", values: lines.mean_c, tone: "mean", width: 2.5 },
        { label: "Hottest", values: lines.hottest_c, tone: "hottest", width: 2.5 },
      ],
    });
    const has = (...kinds) => marks.some((each) => kinds.includes(each.kind));
    fill(
      meaning,
      key([
        has("critical", "warning", "info") && ["warning", "alert"],
        has("lab") && ["lab", "laboratory result"],
        has("entry") && ["entry", "entry"],
        fan_runs.length > 0 && ["fan", "fan ran"],
        fumigations.some(([from, to]) => from < before_s && to > from_s) && [
          "fumigation",
          "fumigation",
        ],
        gaps.length > 0 && ["gap", "nothing read"],
      ]),
    );
    const depths = geometry.layer_depths_m;
    const tone = (n) =>
      `layer-${Math.round(((LAYER_TONES - 1) * n) / Math.max(depths.length - 1, 1))}`;
    [
      {
        unit: "°C",
        lines: depths.map((depthM, n) => ({
          label: `${depthM} m`,
          values: lines[`layer_${n}`],
          tone: tone(n),
          dash: n % 2 ? [6, 3] : undefined,
        })),
      },
      {
        unit: "%",
        lines: airLines(lines.ambient_rh_pct, lines.headspace_rh_pct, 1.5),
      },
      {
        unit: "ppm",
        leastSpan: 200,
        lines: [{ label: "CO2", values: lines.co2_ppm, tone: "mean" }],
      },
    ].forEach((drawing, n) => {
      others[n].card.hidden = !drawing.lines.some((each) => each.values);
      if (!others[n].card.hidden) others[n].draw({ ...shared, ...drawing });
    });
    fill(list, happenings(found));
  }

  return { node, read };
}
