// Shows the view that the address names, and keeps it up to date.
// A view is a function of the address's parts. It gives a node, and may give an `update`.

import { latest } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { isLost, live, startPolling } from "./live.js";
import { notice } from "./status.js";
import { alertsView } from "./views/alerts.js";
import { binView } from "./views/bin.js";
import { glanceView, verdict } from "./views/glance.js";
import { lotView } from "./views/lot.js";
import { recordsView } from "./views/records.js";
import { signInView } from "./views/sign-in.js";
import { systemView } from "./views/system.js";
import { minute } from "./words.js";

const VIEWS = {
  "": glanceView,
  bin: binView,
  alerts: alertsView,
  records: recordsView,
  lot: lotView,
  system: systemView,
};
const SECTIONS = { bin: "", lot: "records" };
const main = document.querySelector("main");
let shown = {};

const isSignedOut = () => live.failure?.status === 401;
const wanted = () => (isSignedOut() ? "sign-in" : location.hash || "#/");

function drawFrame() {
  const site = isSignedOut() ? null : live.site;
  const lost = site
    ? `No contact with the monitor since ${minute(site.now_s)}. What is shown is old.`
    : live.failure?.message;
  refill(
    document.getElementById("notices"),
    !isSignedOut() && isLost() && notice("stale", lost),
    site?.is_simulated && h("p.simulated", "Simulated site: no real grain is measured here."),
  );
  document.getElementById("site").textContent = site?.label ?? "granaryd";
  // A browser may freeze a tab behind others, so its title carries no good news.
  const isCalm = !site || ["ok", "empty", "info"].includes(verdict().status);
  document.title = isCalm ? (site?.label ?? "granaryd") : `${verdict().words} · ${site.label}`;
  const count = site?.alerts.length;
  Object.assign(document.getElementById("open-alerts"), { textContent: count, hidden: !count });
  document.querySelector("nav").hidden = !site;
}

async function open(address) {
  if (address === "sign-in") return signInView();
  const [name = "", ...parts] = address.slice(2).split("/").map(decodeURIComponent);
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#/${SECTIONS[name] ?? name}` ? "page" : null;
  }
  if (!Object.hasOwn(VIEWS, name)) throw new Error("There is no such page.");
  return VIEWS[name](...parts);
}

const draw = latest(async () => {
  const address = wanted();
  try {
    if (shown.address !== address && (live.site || isSignedOut())) {
      main.ariaBusy = "true";
      shown = { address, problem: h("div"), ...(await open(address)) };
      fill(main, shown.problem, shown.node);
      scrollTo(0, 0);
      shown.live?.();
    }
    await shown.update?.();
    if (shown.problem) refill(shown.problem);
  } catch (error) {
    if (shown.address !== address) fill(main, (shown = { problem: h("div") }).problem);
    const words = isLost() ? "This view cannot be brought up to date." : error.message;
    refill(shown.problem, notice("unsure", words));
  }
  main.ariaBusy = String(address !== wanted());
});

// `live` needs no request, so a hanging one cannot keep a bin green.
live.onchange = () => {
  drawFrame();
  shown.live?.();
  draw();
};
addEventListener("hashchange", draw);
startPolling();
