// The graph that compares servers' players, and the boxes that choose its lines.

import { navigate } from "./live.js";
import { createChart, figures, line, resolveColor, themeColor } from "./plot.js";

const MOST_TOOLTIP_ROWS = 12;

const lineColor = (color) => (color ? resolveColor("var(--visible-color)", color) : themeColor("text"));

// The total is drawn as two lines: a solid one where it is whole, and a dashed one where it is not.
function strokes() {
  const only = (values, isPartial) => values.map((value, index) => (figures.missing[index] > 0 === isPartial ? value : null));
  const all = figures.lines.flatMap(({ color, values }) => {
    if (color) return [[line({ color: lineColor(color) }), values]];
    const whole = line({ color: lineColor(), fill: themeColor("text", 0.04) });
    return [[whole, only(values, false)], [{ ...line({ color: themeColor("muted") }), dash: [4, 4] }, only(values, true)]];
  });
  return all.length ? all : [[{}, figures.times.map(() => null)]];
}

function tooltipRow({ label, values, color }, index) {
  const missing = color ? 0 : figures.missing[index];
  const remark = missing ? `, without ${missing} ${missing === 1 ? "server" : "servers"}` : "";
  return [label + remark, values[index].toLocaleString(), lineColor(color)];
}

createChart(document.getElementById("compare-chart"), {
  series: () => strokes().map(([series]) => series),
  columns: () => strokes().map(([, values]) => values),
  describe: (index) =>
    figures.lines
      .filter(({ values }) => values[index] !== null)
      .sort((a, b) => b.values[index] - a.values[index])
      .slice(0, MOST_TOOLTIP_ROWS)
      .map((each) => tooltipRow(each, index)),
  wholeNumbers: true,
});

// An empty `show` means that nothing is ticked. Without any, the page would show its default.
const toggles = document.getElementById("toggles");
toggles.addEventListener("input", () => {
  const ticked = new FormData(toggles).getAll("show");
  navigate({ show: [ticked.join(",")] });
});
