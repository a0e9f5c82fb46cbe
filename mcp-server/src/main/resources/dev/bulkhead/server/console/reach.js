import { every, request } from "./api.js";
import { badge, code, empty, html, panel, problem, quiet, table, update } from "./dom.js";

const lines = (items) => (items.length > 0 ? html("ul", {}, items.map((item) => html("li", {}, item))) : quiet("none"));
const access = (level) => badge(level, level === "read-write" ? "warn" : "");
const remark = (text) => html("div", { class: "quiet" }, text);

function files(tool) {
  const volumes = ["/workspace", "/tmp"].filter((at) => !tool.mounts.some((mount) => mount.at === at));
  const mount = (each) => [
    code(each.at),
    " ",
    access(each.access),
    each.host && remark(`from ${each.host}`),
    each.hide?.length > 0 && remark(`hides ${each.hide.join(", ")}`),
    each.unprotect?.length > 0 && remark(`does not protect ${each.unprotect.join(", ")}`),
  ];
  const shared = tool.workspace !== "none" && volumes.length > 0;
  const own = shared ? [[code(volumes.join(", ")), " ", access(tool.workspace)]] : [];
  return lines([...own, ...tool.mounts.map(mount)]);
}

function network({ egress: { allow, deny, package_cache: cache = {} }, ports = [] }) {
  const rule = (verdict, tone) => (each) => [
    code(each.host),
    " ",
    badge(verdict, tone),
    remark([...each.methods, ...each.paths].join(" ")),
  ];
  const managers = Object.keys(cache).filter((name) => cache[name].mode !== "off");
  return lines([
    ...(managers.length > 0 ? [["the package cache", remark(managers.join(", "))]] : []),
    ...allow.map(rule("allow", "good")),
    ...(allow.length > 0 ? deny.map(rule("deny", "bad")) : []),
    ...ports.map((port) => [code(`port ${port}`), " ", badge("preview", "warn")]),
  ]);
}

const secret = (each) => [
  code(each.name),
  each.hosts ? remark(`a placeholder, swapped for ${each.hosts.join(", ")}`) : [" ", badge("real value", "bad")],
];

function row([name, tool]) {
  if (!tool.enabled) {
    return [[name, " ", badge("off")], "", "", "", ""];
  }
  const { cpus, memory, disk, timeout } = tool.limits;
  return [
    [name, tool.approve && [" ", badge("asks first", "accent")]],
    files(tool),
    network(tool),
    lines(tool.secrets.map(secret)),
    [
      code(tool.template),
      tool.isolation === "process" && [" ", badge("a process, no VM", "bad")],
      remark(`${cpus} vCPU, ${memory} of memory`),
      remark(`${disk} of disk, ${timeout} a call`),
    ],
  ];
}

function packageRules([manager, { mode, ...settings }]) {
  const setting = ([name, value]) => remark(`${name.replaceAll("_", "-")}: ${[value].flat().join(", ") || "none"}`);
  return [code(manager), " ", badge(mode), Object.entries(settings).map(setting)];
}

function hostNetwork({ hosts = {}, proxy }) {
  const pinned = ([name, addresses]) => [code(name), " is ", code(addresses.join(", "))];
  return [...Object.entries(hosts).map(pinned), ...(proxy ? [["through the proxy ", code(proxy)]] : [])];
}

function draw({ policy, tools, quotas, network: host = {}, warnings = [], data_flows: flows = [] }) {
  const columns = ["Tool", "Files", "Network", "Secrets", "VM"];
  const flow = (each) => [code(each.from), " to ", code(each.to.join(", ")), quiet(` through ${each.through}`)];
  const quota = ([name, value]) => [`${name.replaceAll("_", " ")}: `, html("strong", {}, value)];
  const cache = Object.values(tools).find((tool) => tool.egress?.package_cache)?.egress.package_cache ?? {};
  const note = (title, items) => items.length > 0 && panel(title, "", html("div", { class: "card" }, lines(items)));
  return [
    panel("What each tool may reach", policy && quiet(`policy: ${policy}`), table("reach", "Tools", columns, Object.entries(tools).map(row))),
    html(
      "div",
      { class: "tiles" },
      note("Warnings", warnings),
      note("Package rules", Object.entries(cache).filter(([, rules]) => rules.mode !== "off").map(packageRules)),
      note("The host's network", hostNetwork(host)),
      note("Where data can pass between tools", flows.map(flow)),
      note("The tenant's quotas", Object.entries(quotas).map(quota)),
    ),
  ];
}

export function showReach(me, signal) {
  const page = html("div", { class: "stack" }, empty("Loading…"));
  async function refresh() {
    try {
      update(page, draw(await request("reach", { signal })));
    } catch (error) {
      update(page, problem(error, refresh));
      return false;
    }
  }
  every(10_000, signal, refresh);
  return page;
}
