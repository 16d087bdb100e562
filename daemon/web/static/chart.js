// Line charts on uPlot, with gaps, strips, limits and marks drawn in.

import { fill, h } from "./dom.js";
import { live } from "./live.js";
import { minute } from "./words.js";

const STRIP_PX = 7;
const MARK_PX = 6;
const TICKS = [
  [365 * 86400, "{YYYY}"],
  [28 * 86400, "{MMM}", "\n{YYYY}"],
  [86400, "{D} {MMM}", "\n{YYYY}"],
  [60, "{HH}:{mm}", "\n{D} {MMM}", null, "\n{D} {MMM}"],
  [1, "{HH}:{mm}:{ss}"],
].map((row) => [...row, ...Array(8 - row.length).fill(null), 1]);

const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function hatching(context) {
  const side = Math.round(7 * devicePixelRatio);
  const pen = Object.assign(document.createElement("canvas"), {
    width: side,
    height: side,
  }).getContext("2d");
  Object.assign(pen, { strokeStyle: colour("hatch"), lineWidth: devicePixelRatio });
  pen.stroke(new Path2D(`M0 ${side}L${side} 0`));
  return context.createPattern(pen.canvas, "repeat");
}

function clipped(draw) {
  return (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, 0, bbox.width, bbox.top + bbox.height);
    ctx.clip();
    ctx.setLineDash([]);
    draw(plot, ctx, bbox, (value) => plot.valToPos(value, "x", true));
    ctx.restore();
  };
}

const background = ({ gaps = [], strips = [] }) =>
  clipped((_, pen, box, x) => {
    const block = ([from, to], top, height) =>
      pen.fillRect(x(from), top, Math.max(x(to) - x(from), devicePixelRatio), height);
    pen.fillStyle = hatching(pen);
    for (const gap of gaps) block(gap, box.top, box.height);
    strips.forEach(({ tone, spans }, row) => {
      const height = STRIP_PX * devicePixelRatio;
      pen.fillStyle = colour(tone);
      for (const span of spans) block(span, box.top + box.height - (row + 1) * height, height);
    });
  });

const foreground = ({ limits = [], marks = [] }) =>
  clipped((plot, pen, box, x) => {
    const size = MARK_PX * devicePixelRatio;
    Object.assign(pen, {
      lineWidth: devicePixelRatio,
      font: `${2 * size}px system-ui`,
      textAlign: "left",
      textBaseline: "bottom",
    });
    for (const { at_s, kind } of marks) {
      const shapes = {
        lab: `l${size} ${size} ${-size} ${size} ${-size} ${-size}z`,
        entry: `m${-size / 2} ${size / 2}h${size}v${size}h${-size}z`,
      };
      pen.fillStyle = pen.strokeStyle = colour(`mark-${kind}`);
      pen.fill(
        new Path2D(
          `M${x(at_s)} ${size / 3}${shapes[kind] ?? `l${size} ${2 * size}h${-2 * size}z`}`,
        ),
      );
      pen.globalAlpha = marks.length > 30 ? 0.12 : 0.35;
      pen.stroke(new Path2D(`M${x(at_s)} ${box.top}v${box.height}`));
      pen.globalAlpha = 1;
    }
    pen.fillStyle = pen.strokeStyle = colour("critical");
    pen.setLineDash([size, size / 2]);
    for (const { value, words } of limits) {
      const y = plot.valToPos(value, "y", true);
      if (y < box.top || y > box.top + box.height) continue;
      pen.stroke(new Path2D(`M${box.left} ${y}h${box.width}`));
      pen.fillText(words, box.left + size, y - size / 3);
    }
  });

// A line of one point would not show.
function lonePoints(plot, index) {
  const values = plot.data[index];
  const lone = [...values.keys()].filter(
    (n) => values[n] != null && values[n - 1] == null && values[n + 1] == null,
  );
  return lone.length ? lone : null;
}

function series({ label, tone, width = 2, dash, hasDots, isHidden }, unit) {
  return {
    label,
    class: isHidden ? "unlisted" : width ? undefined : "dots",
    stroke: colour(tone),
    width,
    dash: dash?.map((each) => each * devicePixelRatio),
    points: hasDots
      ? { show: true, size: 8, fill: colour(dash ? "card" : tone) }
      : { show: false, size: 5, fill: colour(tone), filter: lonePoints },
    value: (_, value) =>
      value == null ? "" : `${value.toLocaleString("en", { maximumFractionDigits: 1 })} ${unit}`,
  };
}

// Gives the node, and a function that draws into it anew. `lines` without values are left out.
export function chart(title, height = 280) {
  const node = h("div.chart", { role: "img", "aria-label": title });
  let plot = null;
  const size = () => ({ width: node.clientWidth || 300, height });
  const observer = new ResizeObserver(() => {
    if (node.isConnected)
      return requestAnimationFrame(() => plot?.width !== size().width && plot?.setSize(size()));
    plot?.destroy();
    observer.disconnect();
  });

  function draw({
    xs,
    lines,
    unit,
    span,
    band,
    leastSpan = 4,
    include = [],
    isTime = true,
    isLog,
    onzoom,
    ...extras
  }) {
    const drawn = lines.filter((each) => each.values);
    const edges = band?.map((label) => 1 + drawn.findIndex((each) => each.label === label));
    const axis = {
      stroke: colour("muted"),
      grid: { stroke: colour("grid"), width: 1 },
      ticks: { show: false },
      font: "12px system-ui",
    };
    const range = (_, least, most) => {
      const [low, high] = [Math.min(least ?? 0, ...include), Math.max(most ?? 1, ...include)];
      const margin = Math.max(0.1 * (high - low), (leastSpan - (high - low)) / 2);
      return [low >= 0 && unit !== "°C" ? Math.max(low - margin, 0) : low - margin, high + margin];
    };
    const select = ({ select: { left, width }, posToVal }) =>
      width > 4 && onzoom(posToVal(left, "x"), posToVal(left + width, "x"));
    const options = {
      ...size(),
      padding: [18, 12, 0, 0],
      tzDate: live.site.timezone
        ? (timeS) => uPlot.tzDate(new Date(1000 * timeS), live.site.timezone)
        : undefined,
      scales: { x: { time: isTime, range: span }, y: isLog ? { distr: 3 } : { range } },
      axes: [
        {
          ...axis,
          space: 64,
          size: isTime ? 42 : 28,
          values: isTime ? TICKS : (_, ticks) => ticks.map((each) => `${each} s`),
        },
        {
          ...axis,
          size: 44,
          values: (_, ticks) =>
            ticks.map((each) =>
              each?.toLocaleString("en", { notation: each < 1e4 ? "standard" : "compact" }),
            ),
        },
      ],
      series: [
        {
          label: "",
          class: "when",
          value: (_, x) => (x == null ? "" : isTime ? minute(x) : `${x} s`),
        },
        ...drawn.map((each) => series(each, unit)),
      ],
      bands: edges?.every(Boolean) ? [{ series: edges, fill: colour("band") }] : [],
      legend: { markers: { dash: (_, n) => (drawn[n - 1]?.dash ? "dotted" : "solid") } },
      cursor: { y: false, drag: { x: Boolean(onzoom), setScale: false } },
      hooks: {
        drawClear: [background(extras)],
        draw: [foreground(extras)],
        setSelect: onzoom ? [select] : [],
      },
    };
    plot?.destroy();
    plot = new uPlot(options, [xs, ...drawn.map((each) => each.values)], fill(node));
    observer.observe(node);
  }
  return { node, draw };
}

// What the shapes of a chart or a map mean. Each entry is a kind and its words.
export const key = (entries) =>
  h(
    "ul.key",
    entries.filter(Boolean).map(([kind, words]) => h("li", h(`i.${kind}`), words)),
  );
