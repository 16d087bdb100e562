// One bin: its status, and a tab for each kind of detail.

import { h, refill } from "../dom.js";
import { isLost, live } from "../live.js";
import { badge, notice, statusOf } from "../status.js";
import { foldedAlert, openAlert } from "./alerts.js";
import { curvesTab } from "./curves.js";
import { forecastsTab } from "./forecasts.js";
import { alertsOf, contents, figures } from "./glance.js";
import { grainTab } from "./grain.js";
import { lotTab } from "./lot.js";
import { noseTab } from "./nose.js";

// A tab is a function of the bin's getter and of `redraw`. It gives a node, and a `read` for it.
const TABS = {
  grain: ["Grain", grainTab],
  curves: ["Curves", curvesTab],
  forecasts: ["Forecasts", forecastsTab],
  nose: ["Nose", noseTab],
  lot: ["Lot", lotTab],
};

export function binView(name, tabName = "grain") {
  const find = () => live.site.bins.find((each) => each.name === name);
  let bin = find();
  if (!bin || !Object.hasOwn(TABS, tabName))
    throw new Error(bin ? "There is no such page." : `There is no bin “${name}”.`);
  const [head, alerts] = [h("div.bin-head"), h("div.stack")];
  const links = Object.entries(TABS).filter(([key]) => key !== "nose" || bin.has_nose);
  const link = ([key, [words]]) =>
    h("a", { href: `#/bin/${name}/${key}`, "aria-current": key === tabName && "page" }, words);
  let readAt = null;
  const redraw = () => {
    readAt = null;
    live.onchange();
  };
  const tab = TABS[tabName][1](() => bin, redraw);

  return {
    node: [
      head,
      h("nav.tabs", { "aria-label": "Details" }, links.map(link)),
      h("div.tab", alerts, tab.node),
    ],
    live() {
      bin = find() ?? {
        ...bin,
        status: "stale",
        is_stale: true,
        doubts: ["It has left the config."],
      };
      refill(
        head,
        h("div", h("div.heading", h("h1", bin.label), badge(statusOf(bin))), contents(bin)),
        figures(bin),
        bin.doubts.length > 0 && notice(bin.is_stale ? "stale" : "unsure", bin.doubts.join(" ")),
      );
      refill(
        alerts,
        tabName === "grain" &&
          alertsOf(bin).map((each, n) =>
            n && each.severity !== "critical" ? foldedAlert(each) : openAlert(each),
          ),
      );
      tab.node.classList.toggle("old", isLost());
    },
    async update() {
      const news = JSON.stringify([
        bin.state,
        bin.is_stale,
        bin.fumigation,
        bin.is_in_doubt,
        live.changes,
        live.site.system.health.ticks,
      ]);
      if (news === readAt) return;
      readAt = news;
      await tab.read().catch((error) => {
        readAt = null;
        throw error;
      });
    },
  };
}
