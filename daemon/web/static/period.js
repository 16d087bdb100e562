// The span of time that a bin's charts show. It follows the present until someone moves it.

import { button, choices, fill, h } from "./dom.js";
import { live } from "./live.js";
import { DAY_S, day, minute } from "./words.js";

const LENGTHS = [
  [1, "Day"],
  [7, "Week"],
  [30, "Month"],
  [365, "Year"],
  [Infinity, "All"],
];
const SHORTEST_S = 60;
const chosen = { days: 30 };

export function period(firstS, onchange) {
  const node = h("div.period");
  let endS = null;

  function span() {
    const beforeS = endS ?? live.site.now_s + 1;
    const earliestS = Math.min(firstS() ?? Infinity, beforeS - SHORTEST_S);
    return [Math.max(beforeS - chosen.days * DAY_S, earliestS), beforeS];
  }

  function set(days, beforeS) {
    chosen.days = days;
    endS = beforeS < live.site.now_s && days < Infinity ? beforeS : null;
    draw();
    onchange();
  }

  function draw() {
    const [fromS, beforeS] = span();
    const step = (way) => () => set(chosen.days, beforeS + way * chosen.days * DAY_S);
    const [back, on] = [button("‹", step(-1)), button("›", step(1))];
    Object.assign(back, { ariaLabel: "Earlier", disabled: !(fromS > (firstS() ?? Infinity)) });
    Object.assign(on, { ariaLabel: "Later", disabled: endS === null });
    const when = chosen.days < 3 ? minute : day;
    const lengths = choices("Period", LENGTHS, chosen.days, (days) => set(days, endS ?? Infinity));
    fill(
      node,
      lengths,
      h("div.steps", back, h("span", `${when(fromS)} to ${endS ? when(endS) : "now"}`), on),
    );
  }

  draw();
  const zoom = (fromS, beforeS) => set(Math.max(beforeS - fromS, SHORTEST_S) / DAY_S, beforeS);
  return { node, span, zoom, isLive: () => endS === null };
}
