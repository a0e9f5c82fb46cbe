import { parameters, remember } from "./address.js";
import { send } from "./api.js";
import { code, confirm, done, empty, fill, html, panel, problem, quiet } from "./dom.js";
import { bytes } from "./format.js";

export function filesPanel(sandbox, folders, signal) {
  const notice = html("div", { role: "status" });
  const trail = html("div", { class: "actions card" });
  const body = html("div");
  const picker = html("input", { type: "file", multiple: true, "aria-label": "Upload", change: upload });
  let folder = parameters().path ?? folders[0];
  let entries = [];

  const route = (path) => `/v1/files/${encodeURIComponent(sandbox)}${path.split("/").map(encodeURIComponent).join("/")}`;
  const nameOf = (path) => path.split("/").at(-1);

  async function attempt(work) {
    try {
      fill(notice, await work());
    } catch (error) {
      fill(notice, problem(error));
    }
  }

  async function open(path, offset = 0) {
    const page = await (await send(route(path), { query: { list: "", offset }, signal })).json();
    folder = path;
    entries = [...entries.slice(0, offset), ...page.entries];
    remember("sandbox", { path });
    draw(page.total);
    if (document.activeElement === document.body && offset === 0) {
      trail.lastElementChild.previousElementSibling?.focus({ preventScroll: true });
    }
  }

  async function download(path, isFolder) {
    fill(notice, html("p", { class: "card" }, `Fetching ${path}…`));
    const href = URL.createObjectURL(await (await send(route(path), { signal, patience: 0 })).blob());
    html("a", { href, download: nameOf(path) + (isFolder ? ".tar" : "") }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function upload() {
    const files = [...picker.files];
    const target = folder;
    picker.value = "";
    attempt(async () => {
      const taken = files.map((file) => file.name).filter((name) => entries.some((entry) => entry.name === name));
      const question = { title: `Replace what is in ${target}?`, text: taken.join(", "), verb: "Replace", tone: "danger" };
      if (taken.length > 0 && !(await confirm(question))) {
        return undefined;
      }
      for (const file of files) {
        fill(notice, html("p", { class: "card" }, `Sending ${file.name}…`));
        await send(route(`${target}/${file.name}`), { method: "PUT", body: file, signal, patience: 0 });
      }
      await open(target);
      return done(`Uploaded ${files.map((file) => file.name).join(", ")}.`);
    });
  }

  const go = (path, text) => html("button", { click: () => attempt(() => open(path)) }, text);

  function row({ name, folder: isFolder, size }) {
    const path = `${folder}/${name}`;
    const click = () => attempt(() => download(path, isFolder));
    return html(
      "li",
      { class: "row" },
      isFolder ? go(path, `${name}/`) : code(name),
      quiet(!isFolder && bytes(size)),
      html("button", { click, "aria-label": `Download: ${name}` }, "Download"),
    );
  }

  function draw(total) {
    const up = !folders.includes(folder) && go(folder.replace(/\/[^/]*$/, ""), "Up");
    fill(trail, folders.map((root) => go(root, root)), up, code(folder));
    const more = entries.length < total && html("button", { class: "more", click: () => attempt(() => open(folder, entries.length)) }, "Show more");
    fill(body, entries.length > 0 ? html("ul", {}, entries.map(row)) : empty("This folder is empty"), more);
  }

  if (folder) {
    fill(trail, folders.map((root) => go(root, root)), code(""));
    attempt(() => open(folder));
  }
  return panel("Files", folder && picker, notice, folder ? [trail, body] : empty("The policy gives read_file no folder"));
}
