// The answers to whether a bin is under fumigation. Only one of these frees its pump.

import * as deeds from "../deeds.js";
import { button, h } from "../dom.js";

export const answers = (bin) =>
  h(
    "div.buttons",
    button("It is not", () => deeds.denyFumigation(bin)),
    button("It is", () => deeds.startFumigation(bin), "main"),
    button("It was, in the last day", () => deeds.endFumigation(bin)),
  );
