// The nose's verdict, each stored sniff's curves, and labels for training.

import { get, post } from "../api.js";
import { chart } from "../chart.js";
import { button, card, fill, h, nothing, refill } from "../dom.js";
import { openForm } from "../forms.js";
import { notice } from "../status.js";
import { ago, isoDay, minute, plain, seconds } from "../words.js";

const TONES = ["hottest", "outdoors", "mean", "headspace"];
const DASHES = [undefined, [6, 3], [2, 3]];
const BASES = {
  site: "By this site's own model",
  simulated: "By a model that knows only simulated smells",
};

function verdictWords(verdict) {
  if (!verdict) return nothing("The nose has yet to sniff this bin.");
  const { value, why, basis, probabilities, is_stale, time } = verdict;
  const chances = Object.entries(probabilities ?? {}).map(
    ([label, share]) => `${label} ${Math.round(100 * share)} %`,
  );
  return [
    is_stale && value && notice("stale", "This verdict is out of date."),
    h("p.lead", value ? `Smells ${value}` : "No verdict"),
    why && h("p", why),
    value && h("p.muted", `${BASES[basis]}, ${ago(seconds(time))}. ${chances.join(", ")}`),
  ];
}

function labelForm(bin, labels, sniff) {
  const date = (name, label) => ({
    name,
    label,
    type: "date",
    required: true,
    value: isoDay(sniff.utc_s),
  });
  return (isOne) =>
    openForm({
      title: isOne
        ? `Label the sniff of ${minute(sniff.utc_s)}`
        : `Label the sniffs of ${bin.label}`,
      about: "Say what the grain was found to be. Labelled sniffs train this site's mould model.",
      fields: [
        ...(isOne ? [] : [date("first", "From"), date("last", "To")]),
        {
          name: "label",
          label: "Label",
          required: true,
          suggestions: labels,
          value: isOne ? sniff.label?.[0] : null,
          hint: "Such as sound or spoiled.",
        },
        {
          name: "group",
          label: "Group",
          required: true,
          value: sniff.label?.[1],
          hint: "One name for all sniffs of the same grain, such as lot-7.",
        },
      ],
      send: (typed) => post("label", { bin: bin.name, seq: isOne ? sniff.seq : null, ...typed }),
    });
}

export function noseTab(bin, redraw) {
  const [verdict, list, about, actions] = [h("div"), h("div.sniffs"), h("div"), h("div.buttons")];
  const plot = chart("Each gas sensor's resistance during the sniff");
  const caption = h(
    "p.muted",
    "Each sensor's resistance, in % of its level in clean air. The bin's air arrives at 0 s.",
  );
  const detail = card(null, about, plot.node, caption, actions);
  const day = h("input", {
    type: "date",
    "aria-label": "Up to the day",
    onchange: () => turn(null),
  });
  const stored = card(null, h("div.heading", h("h2", "Sniffs"), day), list);
  const node = h("div.stack", card("Verdict", verdict), h("div.stack.nose", detail, stored));
  let [before_s, chosenSeq, plottedSeq] = [null, null, null];

  function turn(timeS) {
    [before_s, chosenSeq] = [timeS, null];
    redraw();
  }

  function toLatest() {
    day.value = "";
    turn(null);
  }

  async function show(sniff, labels) {
    const label = labelForm(bin(), labels, sniff);
    refill(
      about,
      h("h2", `Sniff of ${minute(sniff.utc_s)}`),
      sniff.problems.map((each) => notice("unsure", each)),
      sniff.label && h("p", `Labelled ${sniff.label[0]}, group ${sniff.label[1]}.`),
    );
    fill(
      actions,
      !sniff.problems.length && button("Label this sniff", () => label(true), "main"),
      button("Label several days", () => label(false)),
    );
    if (sniff.seq === plottedSeq) return;
    const { times_s, lines } = await get("sniff", { seq: sniff.seq });
    const line = ([name, values], n) => ({
      label: name,
      values,
      tone: TONES[n % TONES.length],
      width: 1.5,
      dash: DASHES[Math.floor(n / TONES.length) % DASHES.length],
    });
    plot.node.hidden = caption.hidden = !times_s.length;
    if (times_s.length)
      plot.draw({
        xs: times_s,
        span: [times_s[0], times_s.at(-1)],
        isTime: false,
        unit: "%",
        lines: Object.entries(lines).map(line),
      });
    plottedSeq = sniff.seq;
  }

  async function read() {
    const found = await get("sniffs", { bin: bin().name, before_s, last_day: day.value });
    const chosen = found.sniffs.find((each) => each.seq === chosenSeq) ?? found.sniffs[0];
    const row = (each) => {
      const onclick = () => {
        chosenSeq = each.seq;
        redraw();
      };
      const words = each.problems.length ? `bad: ${plain(each.quality)}` : (each.label?.[0] ?? "");
      return h(
        "button",
        { type: "button", "aria-pressed": String(each === chosen), onclick },
        h("span", minute(each.utc_s)),
        h("span.muted", words),
      );
    };
    const pages = [
      (before_s || day.value) && button("Latest", toLatest),
      found.has_more && button("Older", () => turn(found.sniffs.at(-1).utc_s)),
    ];
    refill(verdict, verdictWords(found.verdict));
    refill(
      list,
      chosen ? h("div.rows", found.sniffs.map(row)) : nothing("No sniff is stored."),
      h("div.buttons", pages),
    );
    detail.hidden = !chosen;
    if (chosen) await show(chosen, found.labels);
  }

  return { node, read };
}
