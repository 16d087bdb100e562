// Every lot, and the reports and exports.

import { address, get, request } from "../api.js";
import { card, h, nothing, refill, table } from "../dom.js";
import { field, sending, submit } from "../forms.js";
import { live } from "../live.js";
import { DAY_S, isoDay } from "../words.js";
import { binLabel, lotLink } from "./lot.js";

const EXPORTS = [
  ["readings", "Readings"],
  ["layout", "Layout, to replay the readings"],
  ["alerts", "Alerts"],
  ["lab", "Laboratory results"],
  ["sniffs", "Sniffs, as a zip"],
];
const MONTHS_OFFERED = 120;

async function download(query) {
  const response = await request(address("files/export", query));
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function monthCard() {
  const [year, month] = isoDay(live.site.now_s).split("-").map(Number);
  const options = Array.from({ length: MONTHS_OFFERED }, (_, back) => {
    const first = new Date(Date.UTC(year, month - 1 - back));
    return [
      first.toISOString().slice(0, 7),
      first.toLocaleDateString("en-GB", { month: "long", year: "numeric", timeZone: "UTC" }),
    ];
  });
  const fields = h("div.fields", field({ name: "month", label: "Month", required: true, options }));
  const form = h(
    "form",
    { action: "files/month", target: "_blank" },
    fields,
    h("div.buttons", submit("Open the report")),
  );
  return card(
    "A month's summary",
    h("p.muted", "One printable file for every bin. A lot's own report is on its page."),
    form,
  );
}

function exportCard() {
  const bins = live.site.bins.map((each) => [each.name, each.label]).sort();
  const fields = [
    { name: "what", label: "What", required: true, options: EXPORTS },
    { name: "bin", label: "Bin", options: [...bins, ["", "All, but for readings"]] },
    { name: "first", label: "From", type: "date", value: isoDay(live.site.now_s - 30 * DAY_S) },
    { name: "last", label: "To", type: "date" },
    {
      name: "form",
      label: "As",
      required: true,
      options: [
        ["xlsx", "Excel workbook"],
        ["csv", "CSV"],
      ],
    },
  ];
  return card("Export", sending(download, h("div.fields", fields.map(field)), submit("Download")));
}

export function recordsView() {
  const lots = h("div");
  const row = (lot) => [lotLink(lot.lot), binLabel(lot.bin), lot.crop, lot.loaded, lot.closed];
  return {
    node: [
      h("h1", "Records"),
      h("div.stack", card("Lots", lots), h("div.stack.pairs", monthCard(), exportCard())),
    ],
    async update() {
      const found = (await get("lots")).lots;
      refill(
        lots,
        found.length
          ? table(["Lot", "Bin", "Crop", "Loaded", "Closed"], found.map(row))
          : nothing("No lot is on record. Load one on a bin's Lot tab."),
      );
    },
  };
}
