// Puts audit events into words. Any text in their data may be a guest's.
import { bytes, count, duration } from "./format.js";

const endpoint = (data) => `${data.host ?? data.address ?? "?"}:${data.port ?? "?"}`;
const traffic = (data) => `${bytes(data.sent_bytes ?? 0)} sent, ${bytes(data.received_bytes ?? 0)} received`;
const words = (...parts) => parts.filter((part) => part || part === 0).join(" ");
const fields = (data) => Object.entries(data).map(([name, value]) => `${name} ${value}`).join(", ");

// Each gives a verb, what it was done to, and a remark.
const FORMS = new Map(
  Object.entries({
    "call.start": (data) => ["called", subject(data), data.code_sha256 && `sha256 ${data.code_sha256}`],
    "call.end": (data) => ["ended", outcome(data).text, data.rule ?? duration(data.millis)],
    "terminal.input": (data) => ["typed", data.stdin ?? "", `${data.stdin_bytes} bytes`],
    "job.end": (data) => ["job ended", data.job, data.rule ?? `${outcome(data).text}, ${duration(data.millis)}`],
    "sandbox.start": (data) => ["sandbox", data.how],
    "sandbox.pause": (data) => ["paused", "", data.reason],
    "sandbox.copy": (data) => [data.action, words(data.from, "→", data.to)],
    "sandbox.end": (data) => [data.reason, data.snapshot === true ? "snapshot" : "", `clean-up: ${data.cleanup}`],
    "vm.start": (data) => [
      "started",
      data.template,
      [data.how, data.isolation, data.accelerator, bytes(data.memory_bytes)].filter(Boolean).join(", "),
    ],
    "vm.end": (data) => ["VM ended", "", `${data.reason}; clean-up: ${data.cleanup}`],
    package: (data) => [data.result, words(data.manager, data.name, data.version), data.rule],
    "net.lookup": (data) => ["look up", data.name, data.rule],
    "net.connect": (data) => ["connect", endpoint(data), data.error ?? data.rule],
    "net.close": (data) => ["closed", endpoint(data), traffic(data)],
    "net.request": (data) => [data.method, `${endpoint(data)}${data.path ?? ""}`, data.rule],
    file: (data) => [data.action, words(data.path, data.to && `→ ${data.to}`), data.rule],
    "file.changes": (data) => [
      "changed",
      [...data.written, ...data.deleted].slice(0, 3).join(" "),
      `${count(data.writes, "write")}, ${count(data.deletes, "delete")}`,
    ],
    secret: (data) => ["secret", data.name, words(`as ${data.how}`, data.host && `for ${endpoint(data)}`)],
    summary: (data) => [
      `${data.count} more`,
      data.of,
      words(data.rule, data.examples?.length > 0 && `such as ${data.examples.slice(0, 3).join(", ")}`),
    ],
    policy: (data) => ["policy", data.action, data.error],
    "login.failed": (data) => ["access", data.route, `${data.reason}, from ${data.address}, ${count(data.count, "time")}`],
    token: (data) => ["token", data.id, `${data.action}, role ${data.role}`],
    operator: (data) => [data.action, "", `by ${data.by}, in the ${data.via}`],
  }),
);

export function describe({ type, data }) {
  const [verb = type, target = "", remark = ""] = FORMS.get(type)?.(data) ?? [type, "", fields(data)];
  return { verb, target, remark };
}

/** Without the rule that allowed it. */
export const inBrief = ({ type, data, denied }) => describe({ type, data: denied ? data : { ...data, rule: undefined } });

/** What a call was about, from its start. */
export function subject(data) {
  const size = data.code_bytes !== undefined && bytes(data.code_bytes);
  const what = words(data.action, data.method ?? data.kind, data.path, data.manager, data.packages?.join(" "), data.job, data.snapshot);
  return [data.via, data.port && `port ${data.port}`, what, size, data.approval && `approval: ${data.approval}`].filter(Boolean).join(" · ");
}

/** From the end of a call or of a job. */
export function outcome(data) {
  if (data.timed_out) {
    return { text: "timed out", tone: "warn" };
  }
  if (data.outcome !== "ok") {
    return { text: String(data.error ?? data.outcome).replaceAll("_", " "), tone: data.outcome === "error" ? "bad" : "" };
  }
  if (data.exit_code !== undefined) {
    return { text: `exit ${data.exit_code}`, tone: data.exit_code === 0 ? "good" : "warn" };
  }
  return data.job ? { text: "job", tone: "accent" } : { text: "ok", tone: "good" };
}

/** Whether it is one of the files, hosts, packages and denials that a call shows without being opened. */
export const isNotable = ({ type, denied }) =>
  denied || ["file", "file.changes", "net.connect", "net.request", "package", "secret", "summary"].includes(type);

/** 2 for a denial, 1 for a change to a file, and 0 for the rest. */
export function rank({ type, denied, data }) {
  return denied ? 2 : Number(type === "file.changes" || (type === "file" && data.action !== "read"));
}
