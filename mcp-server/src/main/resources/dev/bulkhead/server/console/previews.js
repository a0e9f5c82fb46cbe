import { act } from "./api.js";
import { code, empty, fill, html, panel, problem, quiet, update } from "./dom.js";
import { relative } from "./format.js";

export function previewsPanel(sandbox, { ports, previews }, signal) {
  const notice = html("div", { role: "status" });
  const list = html("ul");
  const open = new Map(previews.map((preview) => [preview.port, preview]));

  async function ask(port) {
    try {
      open.set(port, await act(sandbox, "preview", { port }, signal));
      fill(notice);
      draw();
    } catch (error) {
      fill(notice, problem(error));
    }
  }

  function row(port) {
    const preview = open.get(port);
    const link = preview && html("a", { class: "button", href: preview.url, target: "_blank", rel: "noopener noreferrer" }, `Open port ${port}`);
    return html(
      "li",
      { class: "row", "aria-label": `Port ${port}` },
      link ?? code(`port ${port}`),
      quiet(preview && `ends ${relative(preview.expires)}`),
      html("button", { click: () => ask(port), "aria-label": `Preview: ${port}` }, preview ? "Renew" : "Make a link"),
    );
  }

  const draw = () => update(list, ports.map(row));
  return panel("Previews", "", notice, ports.length > 0 ? draw() : empty("No port is open", "The policy's tools.execute.ports lists those that may be."));
}
