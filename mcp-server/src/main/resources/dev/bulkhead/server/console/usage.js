import { every, request } from "./api.js";
import { barChart } from "./chart.js";
import { badge, empty, fill, html, panel, problem, quiet, table } from "./dom.js";
import { bytes, number } from "./format.js";

const MOST_ROWS = 200;
const HOUR = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { month: "short", day: "numeric", timeZone: "UTC" };
const SPANS = [
  { name: "day", title: "24 hours", step: HOUR },
  { name: "week", title: "7 days", step: DAY },
  { name: "month", title: "30 days", step: DAY },
];
const MEASURES = [
  { field: "vcpu_seconds", title: "Compute", unit: "vCPU s", format: number },
  { field: "memory_gib_seconds", title: "Memory", unit: "GiB s", format: number },
  { field: "storage_gib_hours", title: "Storage", unit: "GiB h", format: number },
  { field: "sent_bytes", title: "Egress", unit: "", format: bytes, base: 1024 },
];

function draw({ currency, total, series, accounts }, span) {
  if (accounts.length === 0) {
    return html("div", { class: "panel" }, empty(`Nothing was used in the last ${span.title}`, "A running VM is counted once a minute."));
  }
  const chart = ({ field, title, unit, format, base }) => {
    const points = series.map((step) => ({ label: new Date(step.start).toLocaleString(undefined, span.step), value: step[field] }));
    const sum = html("span", { class: "total" }, format(total[field]), " ", quiet(unit));
    return panel(title, sum, barChart(title, points, format, base));
  };
  const columns = "cost" in total ? [...MEASURES, { field: "cost", title: "Cost", unit: currency, format: number }] : MEASURES;
  const amounts = (row) => columns.map(({ field, format }) => format(row[field]));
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
  ];
}

export function showUsage(me, signal) {
  const body = html("div", { class: "stack" }, empty("Loading…"));
  const buttons = SPANS.map((each) => html("button", { click: () => refresh(each) }, each.title));
  let span;

  async function refresh(wanted = span ?? SPANS[0]) {
    span = wanted;
    buttons.forEach((button, index) => (button.ariaPressed = String(SPANS[index] === span)));
    try {
      const usage = await request("usage", { query: { span: wanted.name }, signal });
      wanted === span && fill(body, draw(usage, span));
    } catch (error) {
      fill(body, problem(error, () => refresh()));
    }
  }

  every(60_000, signal, refresh);
  const whose = me.role === "user" ? "Your sandboxes" : `Every sandbox of ${me.tenant}`;
  const bar = html("div", { class: "actions" }, buttons, quiet(`${whose}. Paused time costs no compute. Days are those of UTC.`));
  return html("div", { class: "stack" }, bar, body);
}
