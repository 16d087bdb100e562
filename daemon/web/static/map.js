// A bin's sensors as coloured cells: each layer from above, and sections from the side.

import { h, svg } from "./dom.js";
import { degrees, plain, signed } from "./words.js";

const CELL = 30;
const MARGIN = 44;
const MOST_CABLES_SIDE_BY_SIDE = 12;
// Blue against orange, and darker towards both ends, which colour-blind eyes also tell apart.
export const SCALES = {
  temps_c: {
    at: [-10, 5, 15, 25, 35, 50],
    rgb: [
      [38, 76, 140],
      [120, 170, 210],
      [232, 240, 238],
      [253, 214, 130],
      [232, 120, 50],
      [130, 20, 25],
    ],
  },
  strayed_k: {
    at: [-3, -1, 0, 1, 3],
    rgb: [
      [38, 76, 140],
      [146, 190, 222],
      [244, 244, 240],
      [250, 180, 100],
      [150, 45, 10],
    ],
  },
};

export function shade({ at, rgb }, value) {
  const next = Math.max(
    1,
    at.findIndex((each, n) => each >= value || n === at.length - 1),
  );
  const share = Math.min(Math.max((value - at[next - 1]) / (at[next] - at[next - 1]), 0), 1);
  return rgb[next].map((each, n) => Math.round(share * each + (1 - share) * rgb[next - 1][n]));
}

const sorted = (values) => [...new Set(values)].sort((a, b) => a - b);

// Cables on a grid get its rows and columns. Others keep their true places, a cell's width apart.
export function plan(sensors) {
  const places = new Map();
  sensors.forEach(({ x_m, y_m }, n) =>
    places.set(`${x_m} ${y_m}`, [...(places.get(`${x_m} ${y_m}`) ?? []), n]),
  );
  const cables = [...places.values()].map((members) => ({ members, ...sensors[members[0]] }));
  const [xs, ys] = [sorted(cables.map((each) => each.x_m)), sorted(cables.map((each) => each.y_m))];
  const isGrid = xs.length * ys.length <= 1.3 * cables.length;
  const nearest = (a) =>
    Math.min(...cables.map((b) => (a === b ? Infinity : Math.hypot(a.x_m - b.x_m, a.y_m - b.y_m))));
  const apartM = isGrid
    ? 1
    : Math.max(Math.min(...cables.map(nearest)), (xs.at(-1) - xs[0] + ys.at(-1) - ys[0]) / 40);
  for (const each of cables) {
    each.column = isGrid ? xs.indexOf(each.x_m) : (each.x_m - xs[0]) / apartM;
    each.row = isGrid ? ys.length - 1 - ys.indexOf(each.y_m) : (ys.at(-1) - each.y_m) / apartM;
  }
  return { cables, isGrid };
}

export function readingWords(frame, n, name) {
  if (frame.temps_c[n] == null) return `no reading (${plain(frame.faults[name] ?? "not_read")})`;
  return degrees(frame.temps_c[n]) + (frame.covered[n] ? "" : ", in the air above the grain");
}

// Of several sensors in one cell, the highest shows.
function cell({ sensors, frame, quantity, chosen, alerted, onchoose }, members, x, y, isRound) {
  const value = (n) => frame[quantity][n] ?? -Infinity;
  const n = members.reduce((best, each) => (value(each) > value(best) ? each : best));
  const [name, shown] = [sensors[n].name, frame[quantity][n]];
  const kind =
    frame.temps_c[n] == null
      ? "silent"
      : !frame.covered[n]
        ? "bare"
        : shown == null
          ? "unknown"
          : "read";
  const rgb = kind === "read" && shade(SCALES[quantity], shown);
  const isDark = rgb && 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2] < 125;
  const words =
    { silent: "×", unknown: "–" }[kind] ??
    (quantity === "temps_c" ? String(Math.round(shown)) : shown == null ? "" : signed(shown));
  const classes = [
    "g.cell",
    kind,
    isDark && "dark",
    members.includes(chosen) && "chosen",
    alerted.has(name) && "alerted",
  ];
  return svg(
    classes.filter(Boolean).join("."),
    { transform: `translate(${x} ${y})`, onclick: () => onchoose(n), "data-sensor": name },
    svg("title", `${name}: ${readingWords(frame, n, name)}`),
    svg("rect", {
      x: 1,
      y: 1,
      width: CELL - 2,
      height: CELL - 2,
      rx: isRound ? CELL : 3,
      fill: rgb && `rgb(${rgb})`,
    }),
    svg("text", { x: CELL / 2, y: CELL / 2, "font-size": words.length > 3 ? 10.5 : 12 }, words),
  );
}

function figure(caption, width, height, ...children) {
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption },
    children,
  );
  const node = h("figure", h("figcaption", caption), drawing);
  node.style.setProperty("--width", `${width}px`);
  return node;
}

const inLayer = (sensors, cable, layer) => cable.members.filter((n) => sensors[n].layer === layer);

export function layers(state) {
  const { sensors, depthsM, cables, isGrid } = state;
  const [width, height] = ["column", "row"].map(
    (axis) => CELL * (1 + Math.max(...cables.map((each) => each[axis]))),
  );
  return depthsM.map((depthM, layer) => {
    const cells = cables.map((each) => {
      const members = inLayer(sensors, each, layer);
      return (
        members.length > 0 && cell(state, members, CELL * each.column, CELL * each.row, !isGrid)
      );
    });
    return figure(`${depthM} m deep`, width, height, cells);
  });
}

function section(state, caption, cables, heading) {
  const cells = state.depthsM.map((depthM, layer) => [
    svg("text.axis", { x: MARGIN / 2 - 2, y: CELL * (layer + 1.2) }, `${depthM} m`),
    cables.map((each, n) => {
      const members = inLayer(state.sensors, each, layer);
      return members.length > 0 && cell(state, members, MARGIN + CELL * n, CELL * (layer + 0.7));
    }),
  ]);
  const headings = cables.map((each, n) =>
    svg("text.axis", { x: MARGIN + CELL * (n + 0.5), y: 0.35 * CELL }, heading(each)),
  );
  return figure(
    caption,
    MARGIN + CELL * cables.length,
    CELL * (state.depthsM.length + 0.7),
    headings,
    cells,
  );
}

// What a cable's sensors share in their names, such as "B" of B1 and B2.
function cableName({ members }, sensors) {
  const [first, ...others] = members.map((n) => sensors[n].name);
  const length = [...first].findIndex((letter, n) => others.some((each) => each[n] !== letter));
  return (length > 0 ? first.slice(0, length) : first).replace(/[-_. ]0*$/, "").slice(-4);
}

export function sections(state) {
  const { cables, sensors, chosen } = state;
  if (cables.length <= MOST_CABLES_SIDE_BY_SIDE)
    return [section(state, "Every cable", cables, (each) => cableName(each, sensors))];
  const own = cables.find((each) => each.members.includes(chosen));
  const cut = (across, along, place) => {
    const line = cables
      .filter((each) => Math.abs(each[across] - own[across]) <= 0.5)
      .sort((a, b) => a[along] - b[along]);
    const caption = `Along ${along[0]}, in m, at ${place[0]} ${own[place]} m`;
    return section(state, caption, line, (each) => String(Math.round(each[along])));
  };
  return [cut("row", "x_m", "y_m"), cut("column", "y_m", "x_m")];
}

export function colourBar(quantity) {
  const { at, rgb } = SCALES[quantity];
  const bar = h("div.ramp");
  bar.style.background = `linear-gradient(to right, ${rgb.map((each) => `rgb(${each})`)})`;
  const words = (each) => (quantity === "temps_c" ? `${each}°` : `${each > 0 ? "+" : ""}${each}°`);
  return h(
    "div.colour-bar",
    bar,
    h(
      "div",
      at.map((each) => h("span", words(each))),
    ),
  );
}
