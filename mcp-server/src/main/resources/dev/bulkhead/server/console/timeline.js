import { events } from "./api.js";
import { badge, empty, fill, html, panel, problem } from "./dom.js";
import { callEntry, loneEntry } from "./entry.js";

const MOST_ENTRIES = 300;
const RETRY_MILLIS = 2000;

/** `onChange` hears that a sandbox may have changed, and `onShowAll` that the choice of one has been given up. */
export function timeline(me, signal, { onChange, onShowAll }) {
  const status = html("span", { role: "status" });
  const choice = html("span");
  const failure = html("div");
  const nothing = html("div");
  const list = html("ol", { class: "timeline" });
  const onlyDenied = html("input", { type: "checkbox", change: filter });
  // By call, or by the event itself if it has none. Oldest first.
  const entries = new Map();
  let following = new AbortController();

  function filter() {
    entries.forEach((entry) => (entry.element.hidden = onlyDenied.checked && !entry.denied));
    if (!me.audit) {
      fill(nothing, empty("The audit log is off", "The timeline is read from it. The policy's audit.enabled turns it on."));
    } else if (entries.size === 0) {
      fill(nothing, empty("Nothing has happened yet", "Calls appear here as they run, with their files and hosts."));
    } else {
      const shown = [...entries.values()].some((entry) => !entry.element.hidden);
      fill(nothing, !shown && empty("Nothing was denied", "That holds for the calls that are listed here."));
    }
  }

  function add(batch) {
    const changed = new Set();
    for (const event of batch) {
      const key = event.call || event;
      if (!entries.has(key)) {
        entries.set(key, event.call ? callEntry(event) : loneEntry(event));
        list.prepend(entries.get(key).element);
      }
      if (event.call) {
        entries.get(key).add(event);
        changed.add(entries.get(key));
      }
    }
    for (const key of [...entries.keys()].slice(0, -MOST_ENTRIES)) {
      entries.get(key).element.remove();
      entries.delete(key);
    }
    changed.forEach((entry) => entry.draw());
    filter();
    if (batch.some((event) => /^(sandbox|vm|job)\.|^call\.end/.test(event.type))) {
      onChange();
    }
  }

  async function follow(chosen) {
    following.abort();
    following = new AbortController();
    const ended = AbortSignal.any([signal, following.signal]);
    const label = chosen && `${chosen.user} / ${chosen.sandbox}`;
    fill(choice, chosen && html("button", { click: onShowAll, "aria-label": `Show all, not only ${label}` }, `${label} ✕`));
    fill(status, badge("connecting"));
    while (!ended.aborted) {
      try {
        let first = true;
        for await (const batch of events(chosen ?? {}, ended)) {
          // Each connection begins with the recent events.
          if (first) {
            first = false;
            entries.clear();
            fill(list);
            fill(failure);
            fill(status, badge("live", "good"));
          }
          add(batch);
        }
      } catch (error) {
        ended.aborted || fill(failure, problem(error));
      }
      if (!ended.aborted) {
        fill(status, badge("reconnecting", "warn"));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLIS));
      }
    }
  }

  follow();
  const tools = [status, choice, html("label", {}, onlyDenied, "Only denials")];
  return { element: panel("Timeline", tools, failure, nothing, list), follow };
}
