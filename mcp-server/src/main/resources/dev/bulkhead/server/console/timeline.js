// The page asks once a second, and holds no stream open: a browser has only six connections for all of its tabs.
import { request, sleep } from "./api.js";
import { arrange, badge, empty, fill, html, panel, problem, update } from "./dom.js";
import { callEntry, loneEntry } from "./entry.js";

const MOST_ENTRIES = 5000;
const POLL_MILLIS = 1000;
const PATIENCE_MILLIS = 4000;

/** `onChange` hears that a sandbox may have changed, and `onFilter` that the person wants another filter. */
export function timeline(signal, { onFilter, onChange, isHeldElsewhere }) {
  const status = html("span", { role: "status" });
  const choice = html("span");
  const failure = html("div");
  const nothing = html("div");
  const list = html("ol", { class: "timeline" });
  const older = html("button", { class: "more", hidden: true, click: () => view.loadOlder() }, "Show older");
  const onlyDenied = html("input", { type: "checkbox", change: () => onFilter({ denied: onlyDenied.checked ? "1" : "" }) });
  const places = html("select", { "aria-label": "Sandbox", focus: listPlaces, change: () => onFilter(JSON.parse(places.value)) });
  let known = [];
  let view;

  const placeOf = ({ user, sandbox }) => JSON.stringify({ user, sandbox });

  function drawPlaces() {
    const chosen = placeOf(view.filter);
    const all = new Set([placeOf({ user: "", sandbox: "" }), ...known.map(placeOf), chosen]);
    const label = ({ user, sandbox }) => [user, sandbox].filter(Boolean).join(" / ") || "All sandboxes";
    update(places, [...all].map((value) => html("option", { value }, label(JSON.parse(value))))).value = chosen;
  }

  /** The log also has the sandboxes that are gone. A failure shows in the timeline itself. */
  async function listPlaces() {
    known = await request("timeline/sandboxes", { signal }).catch(() => known);
    drawPlaces();
  }

  function open(filter) {
    const closing = new AbortController();
    const ended = AbortSignal.any([signal, closing.signal]);
    const ask = (cursor, patience) => request("timeline", { query: { ...filter, ...cursor }, signal: ended, patience });
    // By call, or by the event itself if it has none.
    const entries = new Map();
    let before, after, loading;
    let audit = true;

    function add(events) {
      const denials = new Set(events.filter((event) => event.denied).map((event) => event.call));
      for (const event of events) {
        const key = event.call || event.id;
        if (!entries.has(key) && (!filter.denied || denials.has(event.call))) {
          entries.set(key, event.call ? callEntry(event) : loneEntry(event));
        }
        entries.get(key)?.add(event);
      }
    }

    function draw() {
      entries.forEach((entry) => entry.draw());
      arrange(list, [...entries.values()].sort((a, b) => b.time() - a.time()).map((entry) => entry.element));
      older.hidden = !before;
      const off = !audit && empty("The audit log is off", "Nothing new is recorded. The policy's audit.enabled turns it on.");
      const none = filter.denied
        ? empty("Nothing was denied", "The whole audit log has been searched.")
        : empty("Nothing has happened yet", "Calls appear here as they run, with their files and hosts.");
      update(nothing, off || (entries.size === 0 && (before ? empty("Searching the log…") : none)));
    }

    async function loadOlder() {
      if (loading) {
        return;
      }
      loading = true;
      try {
        // A page may be empty, when a long log takes a while to search.
        for (let found = 0; before && found === 0; draw()) {
          const page = await ask({ before });
          found = page.events.length;
          before = page.before;
          add(page.events);
        }
      } catch (error) {
        ended.aborted || update(failure, problem(error));
      }
      loading = false;
    }

    async function step() {
      const known = [...entries];
      const page = await (after ? ask({ after }, PATIENCE_MILLIS) : ask({}));
      before = after ? before : page.before;
      ({ after, audit } = page);
      add(page.events);
      // Only a call that was known before this answer can be missing from it for having stopped.
      known.forEach(([call, entry]) => page.behind || entry.judge(page.running.includes(call), isHeldElsewhere, filter.denied || !audit));
      draw();
      fill(failure);
      update(status, audit ? badge(page.behind ? "catching up" : "live", "good") : badge("audit log off", "warn"));
      if (page.events.some((event) => /^(sandbox|vm|job)\.|^call\.end/.test(event.type))) {
        onChange();
      }
      if (entries.size === 0) {
        await loadOlder();
      }
      return page.behind;
    }

    async function run() {
      while (!ended.aborted) {
        const behind = await step().catch((error) => {
          if (!ended.aborted) {
            update(failure, problem(error));
            update(status, badge("not connected", "bad"));
          }
        });
        if (entries.size > MOST_ENTRIES && !ended.aborted && !list.contains(document.activeElement)) {
          return follow(filter);
        }
        await sleep(behind ? 0 : POLL_MILLIS);
      }
    }

    run();
    return { filter, loadOlder, close: () => closing.abort() };
  }

  function follow(filter) {
    view?.close();
    [list, nothing].forEach((part) => fill(part));
    older.hidden = true;
    onlyDenied.checked = Boolean(filter.denied);
    update(status, badge("connecting"));
    const showAll = () => onFilter({ user: "", sandbox: "" });
    update(choice, (filter.user || filter.sandbox) && html("button", { click: showAll }, "Show all"));
    view = open(filter);
    drawPlaces();
  }

  listPlaces();
  const tools = [status, places, choice, html("label", {}, onlyDenied, "Only denials")];
  return { element: panel("Timeline", tools, failure, nothing, list, older), follow };
}
