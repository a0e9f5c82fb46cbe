// The only place where text enters the page. It always becomes a text node, and the server's content security policy
// makes the browser refuse every way of parsing a string as markup.

// Controls, direction overrides and other invisible characters could make one name look like another.
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const visible = (text) => String(text).replace(INVISIBLE, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== undefined && child !== null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : visible(child)));

/** Replaces the children. Lists are flattened, and what is empty, false or missing is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

/** Makes these the children, in this order. The one that has the focus is never moved, since it would lose that. */
export function arrange(element, children) {
  const wanted = new Set(children);
  [...element.childNodes].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
  let next = element.firstChild;
  for (const child of children) {
    if (child === next || (child.parentNode === element && child.contains(document.activeElement))) {
      next = child.nextSibling;
    } else {
      element.insertBefore(child, next);
    }
  }
}

const kindOf = (node) => `${node.nodeName} ${node.ariaLabel ?? ""}`;

/** As `fill`, but it keeps each element that has the same tag and label as a new one, with its focus and its listeners. */
export function update(element, ...children) {
  const old = [...element.childNodes];
  const merge = (fresh) => {
    const index = old.findIndex((each) => kindOf(each) === kindOf(fresh));
    const kept = index < 0 ? fresh : old.splice(index, 1)[0];
    if (kept.isEqualNode(fresh)) {
      return kept;
    }
    if (fresh instanceof Text) {
      return fresh;
    }
    kept.getAttributeNames().forEach((name) => fresh.hasAttribute(name) || kept.removeAttribute(name));
    fresh.getAttributeNames().forEach((name) => kept.setAttribute(name, fresh.getAttribute(name)));
    return update(kept, [...fresh.childNodes]);
  };
  arrange(element, nodes(children).map((child) => merge(child instanceof Node ? child : new Text(child))));
  return element;
}

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, visible(value));
    }
  }
  return fill(element, children);
}

/** An attribute whose value is a function is a listener for that event. */
export const html = (tag, attributes = {}, ...children) => dress(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);

export const quiet = (...text) => html("span", { class: "quiet" }, text);

export const code = (text) => html("code", {}, text);

export const empty = (title, text) => html("div", { class: "empty" }, html("strong", {}, title), text);

export const problem = (error, retry) =>
  html("p", { class: "problem", role: "alert" }, error.message, retry && html("button", { click: retry }, "Try again"));

export const done = (text) => html("p", { class: "done" }, text);

export const panel = (title, tools, ...body) =>
  html(
    "section",
    { class: "panel", "aria-label": title },
    html("div", { class: "head" }, html("h2", {}, title), tools),
    body,
  );

/** Each row's first cell is its heading. */
export function table(kind, label, columns, rows) {
  const cell = (content, index) => (index === 0 ? html("th", { scope: "row" }, content) : html("td", {}, content));
  const head = html("tr", {}, columns.map((column) => html("th", { scope: "col" }, column)));
  const body = rows.map((row) => html("tr", {}, row.map(cell)));
  return html(
    "div",
    { class: "scroll", tabindex: 0, role: "group", "aria-label": label },
    html("table", { class: kind }, html("thead", {}, head), html("tbody", {}, body)),
  );
}

/** Resolves to whether the person agreed. Escape and the button that has the focus say no. */
export function confirm({ title, text, verb, tone }) {
  const dialog = byId("confirm");
  fill(byId("confirm-title"), title);
  fill(byId("confirm-text"), text);
  fill(byId("confirm-yes"), verb).className = tone;
  byId("confirm-yes").onclick = () => dialog.close("yes");
  byId("confirm-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
