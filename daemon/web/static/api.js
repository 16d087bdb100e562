// Talking to the daemon. Every address is relative, so the page also works under a proxy's path.

const PATIENCE_MS = 30_000;
const NO_CONTACT = "There is no contact with the monitor.";

export class Refusal extends Error {
  constructor(words, status) {
    super(words);
    this.status = status;
  }
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function request(url, options, lost = NO_CONTACT) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal(lost, 0);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(
    error ?? `The monitor has failed (${response.status}). See its log.`,
    response.status,
  );
}

export async function get(view, query, patienceMs = PATIENCE_MS) {
  const signal = AbortSignal.timeout(patienceMs);
  return (await request(address(`api/${view}`, query), { signal })).json();
}

export async function post(view, body) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  };
  const lost = `${NO_CONTACT} It may or may not have taken this: look before you repeat it.`;
  return (await request(`api/${view}`, options, lost)).json();
}

// One run at a time. Calls that come meanwhile are answered by one more run.
export function latest(work) {
  let running = null;
  let isWanted = false;
  return () => {
    isWanted = true;
    running ??= (async () => {
      try {
        while (isWanted) {
          isWanted = false;
          await work();
        }
      } finally {
        running = null;
      }
    })();
    return running;
  };
}
