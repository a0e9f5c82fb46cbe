// The token is traded for a key that opens only the console. That is kept for this tab alone.
const KEY = "bulkhead.key";
const PATIENCE_MILLIS = 60_000;
const RETRY_MILLIS = 2000;

/** Fires "ended", with the reason as its detail, when the server no longer takes the key. */
export const login = new EventTarget();

export const key = () => sessionStorage.getItem(KEY);

/** A `patience` of 0 waits for as long as it takes. */
export async function send(path, { method, query = {}, headers, body, signal, token, patience = PATIENCE_MILLIS } = {}) {
  const late = patience > 0 ? AbortSignal.timeout(patience) : undefined;
  const bearer = token ?? key();
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, {
    method,
    body,
    headers: { ...headers, ...(bearer && { Authorization: `Bearer ${bearer}` }) },
    signal: AbortSignal.any([signal, late].filter(Boolean)),
  }).catch(() => {
    throw new Error(late?.aborted ? "The server does not answer." : "The server cannot be reached.");
  });
  if (response.ok) {
    return response;
  }
  const answer = await response.json().catch(() => ({}));
  const message = answer.error?.message ?? `The server answered with status ${response.status}.`;
  if (response.status === 401 && !token) {
    sessionStorage.removeItem(KEY);
    login.dispatchEvent(new CustomEvent("ended", { detail: message }));
  }
  throw Object.assign(new Error(message), { status: response.status });
}

export const request = async (path, options) => (await send(`/api/${path}`, options)).json();

/** Does an action of the sandbox tool, and gives its fields. */
export async function act(sandbox, action, query, signal) {
  const path = `/v1/sandboxes/${encodeURIComponent(sandbox)}/${action}`;
  return (await (await send(path, { method: "POST", query, signal, patience: 0 })).json()).fields;
}

export const keep = (answer) => sessionStorage.setItem(KEY, answer.key);

export async function logIn(token) {
  if (!/^[!-~]+$/.test(token)) {
    throw new Error("A token has only ASCII characters, and no spaces.");
  }
  keep(await request("login", { method: "POST", token }));
}

export const logOut = () => request("logout", { method: "POST" }).finally(() => sessionStorage.removeItem(KEY));

export const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** Repeats a task until the signal aborts, and soon if it gives false. A tab that nobody sees asks only once. */
export async function every(millis, signal, task) {
  for (let first = true; !signal.aborted; first = false) {
    await sleep((first || !document.hidden) && (await task()) !== false ? millis : RETRY_MILLIS);
  }
}
