import { parameters, remember } from "./address.js";
import { every, request } from "./api.js";
import { barChart } from "./chart.js";
import { badge, code, empty, html, panel, problem, quiet, table, update } from "./dom.js";
import { bytes, exact, number } from "./format.js";

const MOST_ROWS = 200;
const HOUR = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { month: "short", day: "numeric", timeZone: "UTC" };
const SPANS = [
  { name: "day", title: "24 hours", step: HOUR },
  { name: "week", title: "7 days", step: DAY },
  { name: "month", title: "30 days", step: DAY },
];
// Their places are those of `bulkhead usage`.
const MEASURES = [
  { field: "vcpu_seconds", title: "Compute", unit: "vCPU s", places: 3, axis: number },
  { field: "memory_gib_seconds", title: "Memory", unit: "GiB s", places: 3, axis: number },
  { field: "storage_gib_hours", title: "Storage", unit: "GiB h", places: 6, axis: number },
  { field: "sent_bytes", title: "Egress", unit: "bytes", places: 0, axis: bytes, base: 1024 },
];

function draw({ ago, since, currency, total, series, accounts }, span) {
  if (accounts.length === 0) {
    return html("div", { class: "panel" }, empty(`Nothing was used in the last ${span.title}`, "A running VM is counted once a minute."));
  }
  const chart = ({ field, title, unit, places, axis, base }) => {
    const points = series.map((step) => ({ label: new Date(step.start).toLocaleString(undefined, span.step), value: step[field] }));
    const sum = html("span", { class: "total" }, exact(total[field], places), " ", quiet(unit));
    return panel(title, sum, barChart(title, points, axis, base));
  };
  const columns = "cost" in total ? [...MEASURES, { field: "cost", title: "Cost", unit: currency, places: 6 }] : MEASURES;
  const amounts = (row) => columns.map(({ field, places }) => exact(row[field], places));
  const rows = accounts
    .toSorted((a, b) => (b.cost ?? b.vcpu_seconds) - (a.cost ?? a.vcpu_seconds))
    .slice(0, MOST_ROWS)
    .map((row) => [[row.name || "shared", " ", quiet(row.user), row.snapshot && [" ", badge("snapshot")]], ...amounts(row)]);
  const headings = ["Sandbox", ...columns.map(({ title, unit }) => [title, " ", quiet(unit)])];
  return [
    html("div", { class: "tiles" }, MEASURES.map(chart)),
    panel(
      "By sandbox",
      accounts.length > MOST_ROWS && quiet(`the largest ${MOST_ROWS} of ${accounts.length}`),
      table("figures", "Usage by sandbox", headings, [...rows, ["Total", ...amounts(total)]]),
    ),
    html("p", { class: "quiet" }, `From ${since}, as `, code(`bulkhead usage --since ${ago}`), " counts."),
  ];
}

export function showUsage(me, signal) {
  const body = html("div", { class: "stack" }, empty("Loading…"));
  const buttons = SPANS.map((each) => html("button", { click: () => (remember("usage", { span: each.name }), refresh(each)) }, each.title));
  let span;

  async function refresh(wanted = span ?? SPANS.find((each) => each.name === parameters().span) ?? SPANS[0]) {
    span = wanted;
    buttons.forEach((button, index) => (button.ariaPressed = String(SPANS[index] === span)));
    try {
      const usage = await request("usage", { query: { span: wanted.name }, signal });
      wanted === span && update(body, draw(usage, span));
    } catch (error) {
      update(body, problem(error, () => refresh()));
      return false;
    }
  }

  every(60_000, signal, refresh);
  const whose = me.role === "user" ? "Your sandboxes" : `Every sandbox of ${me.tenant}`;
  const bar = html("div", { class: "actions" }, buttons, quiet(`${whose}. Paused time costs no compute. Days are those of UTC.`));
  return html("div", { class: "stack" }, bar, body);
}
