// One entry of the timeline: a call with all that it did, or an event that belongs to no call.
import { badge, code, html, quiet, update } from "./dom.js";
import { describe, inBrief, isNotable, outcome, rank, subject } from "./events.js";
import { clip, clock, count, duration } from "./format.js";

const MOST_NOTABLE = 6;
// Of each rank, so that a flood of reads cannot hide a write or a denial.
const MOST_KEPT = 500;
const CONTENT = ["code", "stdin", "input", "arguments", "content", "output", "written", "deleted"];

const place = (event) => quiet([event.user, event.sandbox].filter(Boolean).join(" / "));
const timeOf = (event) => html("time", { datetime: event.time, title: event.time }, clock(event.time));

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
  const content = CONTENT.filter((name) => event.data[name]?.length > 0).map((name) =>
    html("pre", { "aria-label": name, tabindex: 0 }, [event.data[name]].flat().join("\n")),
  );
  return html("li", {}, fact(event, describe(event), 4096), content);
}

export function loneEntry(event) {
  const line = html("div", { class: "line" }, html("div", { class: "fact" }, fact(event, describe(event), 400)), place(event));
  const element = html("li", { class: event.denied ? "entry lone denied" : "entry lone" }, timeOf(event), line);
  return { element, time: () => Date.parse(event.time), add() {}, judge() {}, draw() {} };
}

export function callEntry(first) {
  const when = html("div");
  const line = html("div", { class: "line" });
  const notable = html("ul", { class: "facts" });
  const label = html("summary");
  const everything = html("ul", { class: "facts" });
  const details = html("details", { toggle: () => ((changed = true), entry.draw()) }, label, everything);
  const seen = new Set();
  const events = [];
  const keptByRank = [0, 0, 0];
  let start, end, jobEnd;
  let oldest = first;
  let unended = { text: "running", tone: "accent" };
  let changed = true;

  const entry = {
    element: html("li", { class: "entry" }, when, html("div", {}, line, notable, details)),
    time: () => Date.parse(oldest.time),

    add(event) {
      if (seen.has(event.id)) {
        return;
      }
      seen.add(event.id);
      changed = true;
      oldest = Date.parse(event.time) < entry.time() ? event : oldest;
      start = event.type === "call.start" ? event : start;
      end = event.type === "call.end" ? event : end;
      jobEnd = event.type === "job.end" ? event : jobEnd;
      if (keptByRank[rank(event)]++ < MOST_KEPT) {
        events.push(event);
      }
    },

    /** Tells a call that has no end whether its server is still at it. A filter can hide an end, as can a log that is off. */
    judge(isRunning, isHeldElsewhere, endMayBeUnseen) {
      let state = { text: "running", tone: "accent" };
      if (!isRunning && !isHeldElsewhere(first)) {
        state = endMayBeUnseen ? { text: "over", tone: "" } : { text: "interrupted", tone: "warn" };
      }
      changed ||= !end && state.text !== unended.text;
      unended = state;
    },

    draw() {
      if (!changed) {
        return;
      }
      changed = false;
      const last = (jobEnd ?? end)?.data;
      const result = last ? outcome(last) : start && unended;
      entry.element.classList.toggle("denied", events.some((event) => event.denied));
      update(when, timeOf(oldest));
      update(
        line,
        html("strong", {}, clip((start ?? end ?? first).tool, 64)),
        html("span", { class: "subject" }, start && about(start.data)),
        place(start ?? first),
        html("span", { class: "result" }, last && quiet(duration(last.millis)), result && badge(result.text, result.tone)),
      );
      events.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
      const distinct = new Map(events.filter(isNotable).map((event) => [JSON.stringify(inBrief(event)), event]));
      const shown = [...distinct.values()].sort((a, b) => rank(b) - rank(a)).slice(0, MOST_NOTABLE);
      update(notable, details.open ? [] : shown.map((event) => html("li", {}, fact(event, inBrief(event), 400))));
      const more = distinct.size > shown.length && ` · ${distinct.size - shown.length} more of these`;
      update(label, count(seen.size, "event"), seen.size > events.length && `, of which ${events.length} are listed`, more);
      update(everything, details.open ? events.map(inFull) : []);
    },
  };
  return entry;
}
