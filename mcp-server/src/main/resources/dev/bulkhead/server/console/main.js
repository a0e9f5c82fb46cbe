import { showActivity } from "./activity.js";
import { hasKey, logIn, login, logOut, request } from "./api.js";
import { badge, byId, fill, problem, quiet } from "./dom.js";
import { showReach } from "./reach.js";
import { showUsage } from "./usage.js";

const PAGES = new Map([
  ["#activity", showActivity],
  ["#reach", showReach],
  ["#usage", showUsage],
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
}

async function showPage() {
  if (!hasKey()) {
    return showDoor();
  }
  shown.abort();
  const { signal } = (shown = new AbortController());
  const name = PAGES.has(location.hash) ? location.hash : "#activity";
  document.querySelectorAll("nav a").forEach((link) => (link.ariaCurrent = link.hash === name ? "page" : null));
  byId("door").hidden = true;
  byId("app").hidden = false;
  try {
    const me = await request("me", { signal });
    fill(byId("who"), quiet("tenant "), me.tenant, quiet(" · user "), me.user, " ", badge(me.role, "accent"));
    fill(byId("page"), PAGES.get(name)(me, signal));
  } catch (error) {
    if (!signal.aborted) {
      fill(byId("page"), problem(error, showPage));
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
    document.querySelector("nav [aria-current]").focus();
  } catch (error) {
    showDoor(error.status === 401 ? error.message.replace(/ Send .*/, "") : error.message);
  }
});
byId("logout").addEventListener("click", () => logOut().then(() => showDoor(), (error) => showDoor(error.message)));
login.addEventListener("ended", (event) => showDoor(event.detail));
addEventListener("hashchange", showPage);
showPage();
