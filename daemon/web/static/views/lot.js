// A lot's record and the forms that add to it, by itself or as its bin's tab.

import { address, get } from "../api.js";
import * as deeds from "../deeds.js";
import { button, card, facts, h, refill, table } from "../dom.js";
import { live } from "../live.js";
import { capital, minute, seconds } from "../words.js";
import { answers } from "./question.js";

export const lotLink = (name) => h("a", { href: `#/lot/${encodeURIComponent(name)}` }, name);
export const binLabel = (name) => live.site.bins.find((each) => each.name === name)?.label ?? name;

function entryRow({ entry, when, what, details, entered, standing, corrected }) {
  const amend =
    standing &&
    h(
      "div.amend",
      button("Correct", () => deeds.correct(Number(entry), standing), "small"),
      button("Withdraw", () => deeds.withdraw(Number(entry)), "small"),
    );
  return [
    h("b", `${entry}. ${capital(what)}`),
    when,
    [details, corrected && h("span.corrected", corrected)],
    h("span.muted", entered),
    amend,
  ];
}

function lotCards(lot, lots) {
  const others = lots.map((each) => each.lot).filter((each) => each !== lot.lot);
  const actions = [
    button("Laboratory result", () => deeds.result(lot), "main"),
    button("Note", () => deeds.note(lot)),
    !lot.closed && [
      button("New level", () => deeds.level(lot)),
      button("Top up", () => deeds.topUp(lot)),
      others.length > 0 && button("Top up from a lot", () => deeds.topUp(lot, others, true)),
      live.site.bins.length > 1 && button("Move", () => deeds.move(lot)),
      button("Close", () => deeds.close(lot)),
    ],
    h("a.button", { href: address("files/lot", { lot: lot.lot }), target: "_blank" }, "Report"),
  ];
  const about = facts([
    ["Bin", h("a", { href: `#/bin/${lot.bin}` }, binLabel(lot.bin))],
    ["Crop", [lot.crop, lot.variety].filter(Boolean).join(", ")],
    ["Mass", lot.mass_t && `${lot.mass_t.toLocaleString("en")} t`],
    ["Level", lot.level_m ? `${lot.level_m} m below full` : "full"],
    ["Harvested", lot.harvested],
    ["Loaded", lot.loaded],
    ["Closed", lot.closed],
  ]);
  return [
    card(`Lot ${lot.lot}`, about, h("div.buttons", actions)),
    card("Record", table(["Entry", "When", "Details", "Entered", ""], lot.entries.map(entryRow))),
  ];
}

function fumigationCard(bin) {
  const running = bin.fumigation;
  const start = () => deeds.startFumigation(bin);
  if (bin.is_in_doubt)
    return card(
      "Under fumigation?",
      h("p", "The record may lack a fumigation, so no air is drawn from this bin until you say."),
      answers(bin),
    );
  if (!running)
    return card(
      "Fumigation",
      h(
        "p",
        "Tell the monitor before the fumigant goes in. Otherwise its pump draws the gas out to where people stand.",
      ),
      h("div.buttons", button("Start a fumigation", start)),
    );
  const about = facts([
    ["Started", minute(seconds(running.started))],
    ["By", running.by],
    ["Planned end", minute(seconds(running.planned_end))],
  ]);
  return card(
    "Under fumigation",
    about,
    h(
      "div.buttons",
      button("End the fumigation", () => deeds.endFumigation(bin), "main"),
      button("Plan another end", start),
    ),
  );
}

export function lotTab(bin) {
  const node = h("div.stack");

  async function read() {
    const { lots, crops } = await get("lots");
    const held = lots.find((each) => each.bin === bin().name && !each.closed);
    const names = lots.map((each) => each.lot);
    const load = (isFromLot) => () => deeds.load(bin(), crops, names, isFromLot);
    const [lot, record] = held
      ? lotCards(await get("lot", { lot: held.lot }), lots)
      : [
          card(
            "No lot",
            h("p", "Say what this bin holds, and it gets forecasts and a record."),
            h(
              "div.buttons",
              button("Load a lot", load(false), "main"),
              names.length > 0 && button("Load from another lot", load(true)),
            ),
          ),
        ];
    const fumigation = fumigationCard(bin());
    refill(node, bin().is_in_doubt ? [fumigation, lot] : [lot, fumigation], record);
  }

  return { node, read };
}

export function lotView(name) {
  const node = h("div.stack");
  const update = async () =>
    refill(node, lotCards(await get("lot", { lot: name }), (await get("lots")).lots));
  return { node: [h("p", h("a", { href: "#/records" }, "‹ All lots")), node], update };
}
