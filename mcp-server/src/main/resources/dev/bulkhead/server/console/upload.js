// The page of an upload link.
import { send } from "./api.js";
import { byId, code, done, fill, html, problem } from "./dom.js";
import { bytes, relative } from "./format.js";

const picker = byId("file");
const tell = (what) => fill(byId("outcome"), what);

async function upload(files) {
  if (picker.disabled) {
    return;
  }
  if (files.length !== 1) {
    return tell(problem(new Error("This link takes one file. Pack several into an archive.")));
  }
  picker.disabled = true;
  tell(html("p", {}, `Sending ${files[0].name}…`));
  try {
    const stored = await (await send(location.pathname, { method: "PUT", body: files[0], token: "", patience: 0 })).json();
    tell(done(`Stored ${bytes(stored.size)} as ${stored.path}. You can close this page.`));
  } catch (error) {
    tell(problem(error));
    picker.value = "";
    picker.disabled = false;
  }
}

picker.addEventListener("change", () => upload([...picker.files]));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  upload([...event.dataTransfer.files]);
});
send(location.pathname, { query: { about: "" }, token: "" })
  .then((response) => response.json())
  .then(({ path, expires }) => fill(byId("about"), "It becomes ", code(path), ` in the sandbox, in place of any file there. The link ends ${relative(expires)}.`))
  .catch((error) => tell(problem(error)));
