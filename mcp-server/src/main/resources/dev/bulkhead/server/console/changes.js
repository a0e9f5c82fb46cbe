// Changes to the folders under review. An apply names the id of those that are shown, and the server refuses any others.
import { act } from "./api.js";
import { badge, code, confirm, done, empty, fill, html, panel, problem, quiet } from "./dom.js";
import { count } from "./format.js";

const TONES = { "+": "added", "-": "removed", "@": "quiet" };

export function changesPanel(sandbox, signal) {
  const notice = html("div", { role: "status" });
  const body = html("div", {}, empty("Loading…"));

  async function show(path = "", message) {
    try {
      draw(path, await act(sandbox, "changes", { path }, signal));
      fill(notice, message);
    } catch (error) {
      fill(notice, problem(error));
    }
  }

  async function decide(action, path, shown) {
    const what = count(shown.count, "change");
    const unseen = shown.left_out > 0 ? ` The diff leaves out ${shown.left_out} of them.` : "";
    const question =
      action === "apply"
        ? { title: `Apply ${what}?`, text: `They are written to the host's own files.${unseen}`, verb: "Apply", tone: "primary" }
        : { title: `Discard ${what}?`, text: "The sandbox loses them for good, with any that it has made since.", verb: "Discard", tone: "danger" };
    if (await confirm(question)) {
      try {
        await act(sandbox, action, action === "apply" ? { path, id: shown.id } : { path }, signal);
        await show("", done(`${action === "apply" ? "Applied" : "Discarded"} ${what}.`));
      } catch (error) {
        await show(path, problem(error));
      }
    }
  }

  function row(change) {
    const remarks = [change.from && `from ${change.from}`, change.mode && `mode ${change.mode}`, change.link && "a link", change.binary && "binary"];
    return html(
      "li",
      { class: "row" },
      html("span", {}, badge(change.change), " ", code(change.path), " ", change.conflict && badge("conflict", "bad")),
      quiet(remarks.filter(Boolean).join(", ")),
      html("button", { click: () => show(change.path), "aria-label": `Only: ${change.path}` }, "Only this"),
    );
  }

  function draw(path, shown) {
    const lines = shown.diff.split(/(?<=\n)/).map((line) => html("span", { class: TONES[line[0]] }, line));
    const button = (action, text) => html("button", { click: () => decide(action, path, shown) }, text);
    fill(
      body,
      shown.count === 0 ? empty("No changes", "The sandbox has the same files as the host.") : html("ul", {}, shown.changes.map(row)),
      html(
        "div",
        { class: "card" },
        shown.notes?.map((note) => html("p", { class: "quiet" }, note)),
        shown.diff && html("pre", { class: "diff", tabindex: 0, "aria-label": "Diff" }, lines),
        html(
          "div",
          { class: "actions" },
          shown.count > 0 && [shown.conflicts === 0 && button("apply", "Apply these"), button("discard", "Discard these")],
          path && html("button", { click: () => show() }, "Show all changes"),
        ),
      ),
    );
  }

  show();
  return panel("Changes", html("button", { click: () => show() }, "Refresh"), notice, body);
}
