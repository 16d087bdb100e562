// A status has a shape and a word as well as a colour.

import { h, svg } from "./dom.js";
import { isLost } from "./live.js";

const DISC = "M12 1a11 11 0 1 0 0 22 11 11 0 0 0 0-22z";
const BANG = "M12 8v5.5M12 17.2v.1";
const STATUSES = {
  critical: ["Critical", "M7.5 1h9L23 7.5v9L16.5 23h-9L1 16.5v-9z", "M12 6.5v7M12 17.5v.1"],
  warning: ["Warning", "M12 .5 24 22H0z", BANG],
  stale: ["No data", "M2 2h20v20H2z", "m8 8 8 8m0-8-8 8"],
  unsure: ["Unsure", "M12 0 24 12 12 24 0 12z", "M9.5 9.5a2.5 2.5 0 1 1 2.5 2.7v.8M12 16.7v.1"],
  info: ["Notice", DISC, "M12 11v6M12 7v.1"],
  ok: ["OK", DISC, "m7 12.5 3.5 3.5L17 9"],
  empty: ["Empty", DISC, "M7.5 12h9"],
};

export function icon(status) {
  const [, shape, sign] = STATUSES[status];
  return svg(
    `svg.icon.${status}`,
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: shape }),
    svg("path.sign", { d: sign }),
  );
}

export const badge = (status) => h(`span.badge.${status}`, icon(status), STATUSES[status][0]);
export const notice = (status, words) => h(`p.notice.${status}`, icon(status), h("span", words));

// Bad news stands until it is withdrawn. Good news lasts only while it is renewed.
export const statusOf = (bin) => (isLost() && bin.status !== "critical" ? "stale" : bin.status);
export const isOld = (bin) => isLost() || bin.is_stale;
