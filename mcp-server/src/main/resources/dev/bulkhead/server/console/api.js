// The token is traded for a key that opens only the console. That is kept for this tab alone.
const KEY = "bulkhead.key";

/** Fires "ended", with the reason as its detail, when the server no longer takes the key. */
export const login = new EventTarget();

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

async function send(path, { method, query = {}, signal, token } = {}) {
  const headers = { Authorization: `Bearer ${token ?? sessionStorage.getItem(KEY)}` };
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, { method, headers, signal }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) {
    return response;
  }
  const body = await response.json().catch(() => ({}));
  const message = body.error?.message ?? `The server answered with status ${response.status}.`;
  if (response.status === 401 && !token) {
    sessionStorage.removeItem(KEY);
    login.dispatchEvent(new CustomEvent("ended", { detail: message }));
  }
  throw Object.assign(new Error(message), { status: response.status });
}

export const request = async (path, options) => (await send(path, options)).json();

export async function logIn(token) {
  if (!/^[!-~]+$/.test(token)) {
    throw new Error("A token has only ASCII characters, and no spaces.");
  }
  sessionStorage.setItem(KEY, (await request("login", { method: "POST", token })).key);
}

export const logOut = () => request("logout", { method: "POST" }).finally(() => sessionStorage.removeItem(KEY));

/** Gives lists of events: the recent ones, and then new ones as they come. EventSource could not send the key. */
export async function* events(query, signal) {
  const reader = (await send("events/live", { query, signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read().catch(() => ({ done: true }))).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice("data: ".length)));
  }
}

/** Repeats a task until the signal aborts. A tab that nobody sees asks for nothing. */
export function every(millis, signal, task) {
  const timer = setInterval(() => document.hidden || task(), millis);
  signal.addEventListener("abort", () => clearInterval(timer));
  task();
}
