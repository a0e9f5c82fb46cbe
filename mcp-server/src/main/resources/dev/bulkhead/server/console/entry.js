// One entry of the timeline: a call with all that it did, or an event that belongs to no call.
import { badge, code, fill, html, quiet } from "./dom.js";
import { describe, inBrief, isNotable, outcome, subject } from "./events.js";
import { clip, clock, count, duration } from "./format.js";

const MOST_NOTABLE = 6;
const MOST_KEPT = 500;
const CONTENT = ["code", "stdin", "input", "arguments", "content", "output"];

const place = (event) => quiet([event.user, event.sandbox].filter(Boolean).join(" / "));
const time = (event) => html("time", { datetime: event.time, title: event.time }, clock(event.time));

// The code is there only if the policy has the audit log keep it.
const about = (data) =>
  typeof data.code === "string" ? code(clip(data.code.replace(/\s+/g, " "), 56)) : clip(subject(data), 200);

function fact(event, { verb, target, remark }, longest) {
  return [
    html("span", { class: "verb" }, clip(verb, 20)),
    html(
      "span",
      {},
      event.denied && [badge("denied", "bad"), " "],
      target && [code(clip(target, longest)), " "],
      quiet(clip(remark, longest)),
    ),
  ];
}

function inFull(event) {
  const content = CONTENT.filter((name) => name in event.data).map((name) =>
    html("pre", { "aria-label": name, tabindex: 0 }, event.data[name]),
  );
  return html("li", {}, fact(event, describe(event), 4096), content);
}

export function loneEntry(event) {
  const line = html("div", { class: "line" }, html("div", { class: "fact" }, fact(event, describe(event), 200)), place(event));
  return { element: html("li", { class: "entry lone" }, time(event), line), denied: event.denied };
}

export function callEntry(first) {
  const line = html("div", { class: "line" });
  const notable = html("ul", { class: "facts" });
  const label = html("summary");
  const everything = html("ul", { class: "facts" });
  const details = html("details", { toggle: () => entry.draw() }, label, everything);
  const events = [];
  let start, end, jobEnd;
  let total = 0;

  const entry = {
    element: html("li", { class: "entry" }, time(first), html("div", {}, line, notable, details)),
    denied: false,

    add(event) {
      total++;
      start = event.type === "call.start" ? event : start;
      end = event.type === "call.end" ? event : end;
      jobEnd = event.type === "job.end" ? event : jobEnd;
      entry.denied ||= event.denied;
      // Denials have room of their own, so that a flood of harmless events cannot hide one.
      if (events.length < (event.denied ? 2 : 1) * MOST_KEPT) {
        events.push(event);
      }
    },

    draw() {
      const last = (jobEnd ?? end)?.data;
      const result = last ? outcome(last) : start && { text: "running", tone: "accent" };
      entry.element.classList.toggle("denied", entry.denied);
      fill(
        line,
        html("strong", {}, clip((start ?? first).tool, 64)),
        html("span", { class: "subject" }, start ? about(start.data) : quiet("an earlier call")),
        place(first),
        html("span", { class: "result" }, last && quiet(duration(last.millis)), result && badge(result.text, result.tone)),
      );
      const distinct = new Map(events.filter(isNotable).map((event) => [JSON.stringify(inBrief(event)), event]));
      const shown = [...distinct.values()].sort((a, b) => b.denied - a.denied).slice(0, MOST_NOTABLE);
      fill(notable, details.open ? [] : shown.map((event) => html("li", {}, fact(event, inBrief(event), 160))));
      const more = distinct.size > shown.length && ` · ${distinct.size - shown.length} more of these`;
      fill(label, count(total, "event"), total > events.length && `, of which ${events.length} are listed`, more);
      fill(everything, details.open ? events.map(inFull) : []);
    },
  };
  return entry;
}
