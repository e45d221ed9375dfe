// The graph that compares servers' players, and the boxes that choose its lines.

import { navigate } from "./live.js";
import { createChart, figures, line, resolveColor, themeColor } from "./plot.js";

const MOST_TOOLTIP_ROWS = 12;

const lineColor = (color) => (color ? resolveColor("var(--visible-color)", color) : themeColor("text"));

createChart(document.getElementById("compare-chart"), {
  series: () => {
    const underTotal = themeColor("text", 0.04);
    const lines = figures.lines.map(({ color }) => line({ color: lineColor(color), fill: color ? undefined : underTotal }));
    return lines.length ? lines : [{}];
  },
  columns: () => (figures.lines.length ? figures.lines.map(({ values }) => values) : [figures.times.map(() => null)]),
  describe: (index) =>
    figures.lines
      .filter(({ values }) => values[index] !== null)
      .sort((a, b) => b.values[index] - a.values[index])
      .slice(0, MOST_TOOLTIP_ROWS)
      .map(({ label, values, color }) => [label, values[index].toLocaleString(), lineColor(color)]),
  wholeNumbers: true,
});

// An empty `show` means that nothing is ticked. Without any, the page would show its default.
const toggles = document.getElementById("toggles");
toggles.addEventListener("input", () => {
  const ticked = new FormData(toggles).getAll("show");
  navigate({ show: [ticked.join(",")] });
});
