import { parameters, remember } from "./address.js";
import { html } from "./dom.js";
import { sandboxList } from "./sandboxes.js";
import { timeline } from "./timeline.js";

export function showActivity(me, signal) {
  const filter = () => {
    const { user = "", sandbox = "", denied = "" } = parameters();
    return { user, sandbox, denied };
  };

  function change(changes) {
    remember("activity", changes);
    list.mark(filter());
    calls.follow(filter());
  }

  const list = sandboxList(me, signal, change);
  const calls = timeline(signal, { onFilter: change, onChange: list.refreshSoon, isHeldElsewhere: list.isHeldElsewhere });
  change({});
  return html("div", { class: "activity" }, list.element, calls.element);
}
