import { html } from "./dom.js";
import { sandboxList } from "./sandboxes.js";
import { timeline } from "./timeline.js";

export function showActivity(me, signal) {
  const list = sandboxList(me, signal, (chosen) => calls.follow(chosen));
  const calls = timeline(me, signal, { onChange: list.refreshSoon, onShowAll: list.chooseNone });
  return html("div", { class: "activity" }, list.element, calls.element);
}
