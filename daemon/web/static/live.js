// What the daemon last said of the site, and whether that can still be believed.

import { get, latest } from "./api.js";

const POLL_MS = 5000;
const BELIEVED_MS = 15_000;

export const live = { site: null, heardMs: 0, failure: null, changes: 0, onchange() {} };

// A sleeping phone's timers stand still, so the age of the last answer is what counts.
export const isLost = () =>
  Boolean(live.failure) || Math.abs(Date.now() - live.heardMs) > BELIEVED_MS;

export const poll = latest(async () => {
  try {
    Object.assign(live, {
      site: await get("site", {}, BELIEVED_MS),
      heardMs: Date.now(),
      failure: null,
    });
  } catch (failure) {
    live.failure = failure;
  }
  live.onchange();
});

// After a form. Views then read their own parts anew.
export function changed() {
  live.changes += 1;
  return poll();
}

export function startPolling() {
  const wake = () => {
    if (live.site && isLost()) live.onchange();
    poll();
  };
  setInterval(wake, POLL_MS);
  document.addEventListener("visibilitychange", wake);
  poll();
}
