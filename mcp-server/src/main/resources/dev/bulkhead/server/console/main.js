import { showActivity } from "./activity.js";
import { pageName } from "./address.js";
import { key, logIn, login, logOut, request, sleep } from "./api.js";
import { badge, byId, fill, problem, quiet, update } from "./dom.js";
import { leaveForProvider, returnFromProvider } from "./provider.js";
import { showReach } from "./reach.js";
import { showSandbox } from "./sandbox.js";
import { showUsage } from "./usage.js";

const PAGES = new Map([
  ["activity", showActivity],
  ["reach", showReach],
  ["usage", showUsage],
  ["sandbox", showSandbox],
]);

// Aborted when the page that is shown goes, which ends its requests and timers.
let shown = new AbortController();

function showDoor(message = "") {
  shown.abort();
  byId("confirm").close();
  fill(byId("page"));
  fill(byId("who"));
  fill(byId("login-error"), message).hidden = !message;
  byId("app").hidden = true;
  byId("door").hidden = false;
  byId("token").focus();
  request("provider").then(({ issuer }) => (byId("provider").hidden = !issuer), () => {});
}

async function showPage() {
  if (!key()) {
    return showDoor();
  }
  shown.abort();
  const { signal } = (shown = new AbortController());
  const name = PAGES.has(pageName()) ? pageName() : "activity";
  document.querySelectorAll("nav a").forEach((link) => (link.ariaCurrent = link.hash === `#${name}` ? "page" : null));
  byId("door").hidden = true;
  byId("app").hidden = false;
  while (!signal.aborted) {
    try {
      const me = await request("me", { signal });
      fill(byId("who"), quiet("tenant "), me.tenant, quiet(" · user "), me.user, " ", badge(me.role, "accent"));
      return fill(byId("page"), PAGES.get(name)(me, signal));
    } catch (error) {
      signal.aborted || update(byId("page"), problem(error, showPage));
      await sleep(2000);
    }
  }
}

byId("login").addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = byId("token").value.trim();
  byId("token").value = "";
  try {
    await logIn(token);
    await showPage();
    document.querySelector("nav [aria-current]")?.focus();
  } catch (error) {
    showDoor(error.status === 401 ? error.message.replace(/ Send .*/, "") : error.message);
  }
});
byId("provider").addEventListener("click", () => leaveForProvider().catch((error) => showDoor(error.message)));
byId("logout").addEventListener("click", () => logOut().then(() => showDoor(), (error) => showDoor(error.message)));
login.addEventListener("ended", (event) => showDoor(event.detail));
addEventListener("hashchange", showPage);
returnFromProvider().then(showPage, (error) => showDoor(error.message));
