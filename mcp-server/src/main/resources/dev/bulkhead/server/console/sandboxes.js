import { addressOf } from "./address.js";
import { every, request } from "./api.js";
import { badge, code, confirm, done, empty, fill, html, panel, problem, quiet, update } from "./dom.js";
import { count, relative } from "./format.js";

const NOTICE_MILLIS = 15_000;
const STATES = {
  running: { tone: "good" },
  damaged: { tone: "bad", note: "Its record cannot be read. Its files are intact." },
  held: { tone: "good", note: "It runs in another process." },
  paused: { tone: "warn", note: "Its memory and files are on disk." },
  stopped: { note: "Only its files are kept." },
};
const ACTIONS = {
  pause: {
    verb: "Pause",
    tone: "primary",
    text: "Its VMs stop, and its open connections end. Its next call resumes it.",
  },
  delete: {
    verb: "Delete",
    tone: "danger",
    text: "Its processes, files and packages are removed for good. Snapshots and mounted folders stay.",
  },
};

const idOf = (row) => `${row.user}/${row.sandbox}`;
const rank = (row) => Object.keys(STATES).indexOf(row.state);

/** `onChoose` gets the user and the sandbox whose events are wanted. Both are empty for all. */
export function sandboxList(me, signal, onChoose) {
  const totals = quiet();
  const notice = html("div", { role: "status" });
  const failure = html("div");
  const body = html("div", {}, empty("Loading…"));
  const busy = new Set();
  let all, chosen, timer, noticeTimer;
  let asked = 0;

  async function refresh() {
    const turn = ++asked;
    try {
      const answer = await request("sandboxes", { signal });
      if (turn === asked) {
        all = answer;
        fill(failure);
        draw();
      }
    } catch (error) {
      update(failure, problem(error, refresh));
      return false;
    }
  }

  function tell(message) {
    fill(notice, message);
    clearTimeout(noticeTimer);
    noticeTimer = setTimeout(() => fill(notice), NOTICE_MILLIS);
  }

  async function act(action, row) {
    const title = `${ACTIONS[action].verb} the sandbox ${row.sandbox} of ${row.user}?`;
    if (busy.has(idOf(row)) || !(await confirm({ title, ...ACTIONS[action] }))) {
      return;
    }
    busy.add(idOf(row));
    draw();
    try {
      await request(`sandboxes/${action}`, { method: "POST", query: { user: row.user, sandbox: row.sandbox }, patience: 0 });
      tell(done(`${ACTIONS[action].verb}d the sandbox ${row.sandbox} of ${row.user}.`));
    } catch (error) {
      tell(problem(error));
    }
    busy.delete(idOf(row));
    await refresh();
  }

  function button(row, text, attributes) {
    const label = `${text}: ${row.sandbox} of ${row.user}`;
    return html("button", { "aria-label": label, ...attributes }, text);
  }

  function card(row) {
    const id = idOf(row);
    const state = STATES[row.state] ?? {};
    const action = (name) =>
      button(row, ACTIONS[name].verb, { class: name, "aria-disabled": busy.has(id), click: () => act(name, row) });
    const choose = () => onChoose(id === chosen ? { user: "", sandbox: "" } : { user: row.user, sandbox: row.sandbox });
    const open = html("a", { class: "button", href: addressOf("sandbox", { name: row.sandbox }), "aria-label": `Open: ${row.sandbox}` }, "Open");
    const wall = (each) => (each.isolation === "process" ? "a process, no VM" : each.accelerator);
    const vm = (each) => html("li", {}, code(each.tool), quiet(`${wall(each)} · pid ${each.pid}`));
    const facts = [
      `used ${relative(row.last_used)}`,
      `expires ${relative(row.expires)}`,
      row.installs > 0 && count(row.installs, "install"),
      row.jobs.length > 0 && count(row.jobs.length, "job"),
    ];
    return html(
      "li",
      { class: id === chosen ? "card chosen" : "card", "aria-label": `${row.sandbox} of ${row.user}` },
      html(
        "div",
        { class: "line" },
        html("h3", {}, row.sandbox),
        quiet(row.user),
        busy.has(id) ? badge("working…") : badge(row.state, state.tone),
      ),
      row.vms.length > 0
        ? html("ul", { class: "vms", "aria-label": "VMs" }, row.vms.map(vm))
        : html("p", { class: "quiet" }, state.note ?? "No VM runs."),
      html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
      html(
        "div",
        { class: "actions" },
        button(row, "Events", { "aria-pressed": String(id === chosen), click: choose }),
        row.user === me.user && me.role !== "auditor" && open,
        me.role === "operator" && [state.tone === "good" && action("pause"), action("delete")],
      ),
    );
  }

  function snapshot(row) {
    const holds = row.has_memory ? "memory and files" : "files";
    return html("li", { class: "line" }, code(row.snapshot), quiet(row.user), quiet(`${holds} · ${relative(row.created)}`));
  }

  function draw() {
    const rows = all.sandboxes.toSorted((a, b) => rank(a) - rank(b) || idOf(a).localeCompare(idOf(b)));
    const vms = rows.flatMap((row) => row.vms).length;
    fill(totals, `${count(rows.length, "sandbox", "sandboxes")} · ${count(vms, "VM")}`);
    update(
      body,
      rows.length > 0
        ? html("ul", {}, rows.map(card))
        : empty("No sandboxes yet", "A client's first tool call makes one."),
      all.snapshots.length > 0 &&
        html("div", { class: "card" }, html("h3", {}, "Snapshots"), html("ul", {}, all.snapshots.map(snapshot))),
    );
  }

  every(10_000, signal, refresh);
  return {
    element: panel("Sandboxes", totals, failure, notice, body),
    isHeldElsewhere: (place) => all?.sandboxes.some((row) => idOf(row) === idOf(place) && row.state === "held") ?? true,
    mark(place) {
      chosen = idOf(place);
      all && draw();
    },
    refreshSoon() {
      timer ??= setTimeout(() => {
        timer = undefined;
        refresh();
      }, 500);
    },
  };
}
