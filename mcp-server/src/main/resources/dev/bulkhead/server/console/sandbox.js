// One of the person's own sandboxes.
import { addressOf, parameters } from "./address.js";
import { request } from "./api.js";
import { changesPanel } from "./changes.js";
import { empty, fill, html, panel, problem } from "./dom.js";
import { filesPanel } from "./files.js";
import { previewsPanel } from "./previews.js";

function terminalPanel(sandbox) {
  const frame = html("div");
  const source = `/console/terminal.html#${encodeURIComponent(sandbox)}`;
  const open = () => fill(frame, html("iframe", { class: "terminal", title: "Terminal", src: source }));
  return panel("Terminal", html("button", { click: open }, "New shell"), frame);
}

export function showSandbox(me, signal) {
  const { name = "" } = parameters();
  const body = html("div", { class: "stack" }, empty("Loading…"));

  async function load() {
    try {
      const doors = await request("sandbox", { query: { sandbox: name }, signal });
      fill(
        body,
        filesPanel(name, doors.folders, signal),
        doors.reviewed && changesPanel(name, signal),
        previewsPanel(name, doors, signal),
        terminalPanel(name),
      );
    } catch (error) {
      fill(body, problem(error, load));
    }
  }

  load();
  const events = html("a", { class: "button", href: addressOf("activity", { user: me.user, sandbox: name }) }, "Events");
  return html("div", { class: "stack" }, html("div", { class: "actions" }, html("h2", {}, `Sandbox ${name}`), events), body);
}
