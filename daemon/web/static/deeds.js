// The forms that add to the ledger. A field is named as the deed's is.

import { post } from "./api.js";
import { openForm } from "./forms.js";
import { live } from "./live.js";
import { isoDay, minute } from "./words.js";

const number = (label, hint) => ({ "data-number": label, inputmode: "decimal", label, hint });
const FIELDS = {
  lot: { label: "Name of the lot", maxlength: 64 },
  variety: { label: "Variety", hint: "For paddy, include japonica or indica." },
  mass_t: number("Mass, t"),
  harvested_s: { type: "date", label: "Harvested on" },
  // The decimal keypad has no minus.
  held_at_c: {
    ...number("Held at, °C", "Its mean temperature since the harvest."),
    inputmode: null,
  },
  level_m: number("Level, m below the full line", "0 is full."),
  centre_level_m: {
    ...number("Level in the middle, m", "For a cone or a funnel."),
    inputmode: null,
  },
  depth_m: number("Depth of the sample, m", "Below the full line. Empty for the whole lot."),
  moisture_pct: number("Moisture, %"),
  ffa_mg_koh_per_100g: number("Fatty acids, mg KOH/100 g"),
  sterols_mg_per_g: number("Phytosterols, mg/g"),
  sugar_pct: number("Sugar, %"),
  insects_per_kg: number("Live insects per kg"),
  impurities_pct: number("Impurities, %"),
  origin: { label: "Origin" },
  keeper: { label: "Keeper" },
  at_s: { type: "datetime-local", label: "When", hint: "Empty for now." },
  note: { label: "Note" },
};
const MEASURES = [
  "moisture_pct",
  "ffa_mg_koh_per_100g",
  "insects_per_kg",
  "sterols_mg_per_g",
  "sugar_pct",
  "impurities_pct",
];
const PORTION_MORE = ["centre_level_m", "held_at_c", ...MEASURES.slice(1), "origin"];
const PORTION = ["harvested_s", "moisture_pct", "mass_t", "level_m", ...PORTION_MORE];
const CORRECTABLE = {
  load: [...PORTION, "variety", "keeper"],
  "top-up": PORTION,
  level: ["level_m", "centre_level_m", "mass_t"],
  move: ["level_m", "centre_level_m", "mass_t"],
  result: [...MEASURES, "depth_m"],
};

const ask = (name, more) => ({ name, ...FIELDS[name], ...more });
const need = (name, more) => ask(name, { required: true, ...more });
const given = (typed) =>
  Object.fromEntries(Object.entries(typed).filter(([, value]) => value !== null));
const named = (names) => names.map((each) => [each, each]);

// The ledger's refusals name a field by its key.
function inOurWords(error) {
  const label = (key) => FIELDS[key.toLowerCase()]?.label.split(",")[0] ?? key;
  throw new Error(error.message.replace(/^\w+_\w+/, label));
}

function open(deed, { fields, more = [], shape = given, ...form }) {
  const who = { name: "by", label: "Your name", maxlength: 64, value: localStorage.getItem("by") };
  const send = ({ by, ...typed }) => {
    localStorage.setItem("by", by ?? "");
    return post("enter", { by: by ?? "", fields: { ...deed, ...shape(typed) } }).catch(inOurWords);
  };
  const asked = (each) => (typeof each === "string" ? ask(each) : each);
  openForm({ ...form, fields: [...fields.map(asked), who], more: more.map(asked), send });
}

// Grain is fresh, or it comes out of another lot and keeps that one's history.
function portion(lots, from) {
  if (from)
    return [need("source", { label: "From lot", options: named(lots) }), "mass_t", need("level_m")];
  return [need("harvested_s"), need("moisture_pct"), "mass_t", need("level_m")];
}

export function load(bin, crops, lots, isFromLot) {
  const crop = need("crop", { label: "Crop", options: [["", ""], ...named(crops)] });
  open(
    { deed: "load", bin: bin.name, crop: "" },
    {
      title: `Load a lot into ${bin.label}`,
      fields: [
        need("lot"),
        ...(isFromLot ? [] : [crop, "variety"]),
        ...portion(lots, isFromLot),
        "at_s",
      ],
      more: [...PORTION_MORE, "keeper", "note"],
    },
  );
}

export function topUp(lot, lots, isFromLot) {
  open(
    { deed: "top-up", lot: lot.lot },
    {
      title: `Top up ${lot.lot}`,
      about:
        "The mass and the values are those of the added grain. The blend counts as the older of its parts.",
      fields: [...portion(lots, isFromLot), "at_s"],
      more: [...PORTION_MORE, "note"],
    },
  );
}

export function result(lot) {
  const sampled = need("at_s", {
    type: "date",
    label: "Sampled on",
    hint: null,
    value: isoDay(live.site.now_s),
  });
  open(
    { deed: "result", lot: lot.lot },
    {
      title: `Laboratory result for ${lot.lot}`,
      fields: [sampled, "depth_m", ...MEASURES, "note"],
    },
  );
}

export function level(lot) {
  open(
    { deed: "level", lot: lot.lot },
    {
      title: `New level of ${lot.lot}`,
      fields: [
        need("level_m"),
        "centre_level_m",
        ask("mass_t", { label: "Mass left, t" }),
        "at_s",
        "note",
      ],
    },
  );
}

export function move(lot) {
  const others = live.site.bins.filter((each) => each.name !== lot.bin);
  const bin = need("bin", {
    label: "To bin",
    options: [["", ""], ...others.map((each) => [each.name, each.label])],
  });
  open(
    { deed: "move", lot: lot.lot },
    {
      title: `Move ${lot.lot}`,
      about: "All of it goes to an empty bin, with its history.",
      fields: [bin, need("level_m"), "centre_level_m", "mass_t", "at_s", "note"],
    },
  );
}

export function close(lot) {
  open(
    { deed: "close", lot: lot.lot },
    {
      title: `Close ${lot.lot}`,
      about: "The lot has left. Its record stays, its alerts clear, and its bin counts as empty.",
      fields: ["at_s", "note"],
      action: "Close the lot",
    },
  );
}

export function note(lot) {
  open(
    { deed: "note", lot: lot.lot },
    { title: `Note on ${lot.lot}`, fields: [need("note"), "at_s"] },
  );
}

export function correct(entry, standing) {
  const before = { ...standing, harvested_s: standing.harvested_s && isoDay(standing.harvested_s) };
  const names = CORRECTABLE[standing.deed] ?? [];
  const shape = ({ note, ...typed }) => {
    const differing = Object.entries(typed).filter(
      ([key, value]) => value !== (key === "at_s" ? null : (before[key] ?? null)),
    );
    if (!differing.length) throw new Error("Nothing was changed.");
    // Emptied text and an emptied level have values of their own.
    const emptied = (key) =>
      FIELDS[key].type || FIELDS[key]["data-number"] ? (key === "level_m" ? 0 : null) : "";
    return given({
      note,
      changes: Object.fromEntries(differing.map(([key, value]) => [key, value ?? emptied(key)])),
    });
  };
  const when = ask("at_s", { hint: `Empty keeps ${minute(standing.at_s)}.` });
  open(
    { deed: "correct", number: entry },
    {
      title: `Correct entry ${entry}`,
      about: "The record keeps both, and the forecasts are worked out anew.",
      fields: [
        ...names.map((each) => ask(each, { value: before[each] })),
        when,
        ask("note", { label: "Why" }),
      ],
      shape,
    },
  );
}

export function withdraw(entry) {
  open(
    { deed: "withdraw", number: entry },
    {
      title: `Withdraw entry ${entry}`,
      about: "It stays in the record, but no longer counts.",
      fields: [ask("note", { label: "Why" })],
      action: "Withdraw",
    },
  );
}

export function startFumigation(bin) {
  const [isRunning, days] = [bin.fumigation, live.site.fumigation_days];
  const [opening, when] = isRunning
    ? ["New end for the fumigation", ""]
    : bin.is_in_doubt
      ? ["Record the fumigation", ""]
      : ["Start a fumigation", "Do this before the fumigant goes in. "];
  open(
    { deed: "fumigation-start", bin: bin.name },
    {
      title: `${opening} of ${bin.label}`,
      about: `${when}It stops all pumping from this bin, and its fan advice. It never ends by itself.`,
      fields: [need("days", { ...number("Planned days from now"), value: days }), "note"],
      action: isRunning || bin.is_in_doubt ? "Save" : "Start",
    },
  );
}

const tick = (name, label, required) => ({ name, label, required, type: "checkbox" });

export function denyFumigation(bin) {
  open(
    { deed: "fumigation-none", bin: bin.name },
    {
      title: `${bin.label} is not under fumigation`,
      about: "The pump will draw this bin's air again at once.",
      fields: [tick("checked", "It is not under gas, nor was in the last day", true), "note"],
      shape: ({ checked, ...typed }) => given(typed),
      action: "Confirm",
    },
  );
}

export function endFumigation(bin) {
  open(
    { deed: "fumigation-end", bin: bin.name },
    {
      title: `End the fumigation of ${bin.label}`,
      about:
        "The pump will draw this bin's air again. That never means that the bin is safe to enter.",
      fields: [
        tick("released", "The fumigator has aired and released the bin", true),
        tick("untreated", "No fumigant went in"),
        "note",
      ],
      shape: ({ released, ...typed }) => given(typed),
      action: "End",
    },
  );
}
