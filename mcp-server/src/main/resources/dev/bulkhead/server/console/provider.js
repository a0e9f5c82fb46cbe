// Logging in at the OAuth provider.
import { keep, request } from "./api.js";

const PENDING = "bulkhead.pending";

export async function leaveForProvider() {
  const { url, state, verifier } = await request("provider/start", { method: "POST" });
  sessionStorage.setItem(PENDING, JSON.stringify({ state, verifier, page: location.hash }));
  location.assign(url);
}

/** Finishes the log-in, if the provider has just sent the browser back. */
export async function returnFromProvider() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) {
    return;
  }
  const pending = JSON.parse(sessionStorage.getItem(PENDING));
  sessionStorage.removeItem(PENDING);
  history.replaceState(null, "", `/${pending?.page ?? ""}`);
  if (pending?.state !== answer.get("state") || (answer.has("iss") && answer.get("iss") !== (await request("provider")).issuer)) {
    throw new Error("This log-in was not begun in this tab. Try again.");
  }
  if (!answer.has("code")) {
    throw new Error(`The provider refused the log-in: ${answer.get("error_description") ?? answer.get("error")}`);
  }
  const headers = { "Bulkhead-Code": answer.get("code"), "Bulkhead-Verifier": pending.verifier };
  keep(await request("provider/finish", { method: "POST", headers }));
}
