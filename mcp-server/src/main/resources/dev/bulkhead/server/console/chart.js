import { svg } from "./dom.js";

const [WIDTH, HEIGHT, RIGHT, TOP, BOTTOM] = [560, 150, 20, 12, 22];
const CHARACTER = 8;

/** The next of 1, 2 and 5 times a power of ten, in the unit that the value is shown in. */
function ceiling(value, base) {
  const unit = base ** Math.max(0, Math.floor(Math.log(value) / Math.log(base)));
  const power = unit * 10 ** Math.floor(Math.log10(value / unit));
  return power * [1, 2, 5, 10].find((step) => step * power >= value);
}

/** `points` have a label and a value. `base` is 1024 for bytes. */
export function barChart(title, points, format, base = 1000) {
  const most = Math.max(...points.map((point) => point.value));
  const top = most > 0 ? ceiling(most, base) : 1;
  const marks = most > 0 ? [0, top / 2, top] : [0];
  const left = 12 + CHARACTER * Math.max(3, ...marks.map((value) => format(value).length));
  const step = (WIDTH - left - RIGHT) / points.length;
  const y = (value) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - value / top);
  const said = (point) => `${point.label}: ${format(point.value)}`;

  const rule = (value) => [
    svg("line", { x1: left, x2: WIDTH, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ];
  const bar = (point, index) => {
    const height = point.value > 0 ? Math.max(1.5, y(0) - y(point.value)) : 0;
    const box = { x: left + step * (index + 0.15), y: y(0) - height, width: step * 0.7, height, rx: 1.5 };
    const labelled = index % Math.ceil(points.length / 8) === 0;
    return [
      svg("rect", box, svg("title", {}, said(point))),
      labelled && svg("text", { x: left + step * (index + 0.5), y: HEIGHT - 5, "text-anchor": "middle" }, point.label),
    ];
  };
  const inWords = points.filter((point) => point.value > 0).map(said).join("; ") || "none";
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}. ${inWords}` },
    marks.map(rule),
    points.map(bar),
  );
}
