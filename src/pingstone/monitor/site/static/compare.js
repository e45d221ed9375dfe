// The graph that compares servers' players, and the boxes that choose its lines.

import { navigate } from "./live.js";
import { createChart, figures, line, resolveColor, themeColor } from "./plot.js";

const MOST_TOOLTIP_ROWS = 12;

// A list may give a server black or white, which would vanish in one of the two themes.
function visibleColor(color) {
  if (!color) return themeColor("text");
  const onLight = `oklch(from ${color} min(l, 0.8) c h)`;
  const onDark = `oklch(from ${color} max(l, 0.5) c h)`;
  return resolveColor(`light-dark(${onLight}, ${onDark})`);
}

createChart(document.getElementById("compare-chart"), {
  series: () => {
    const lines = figures.lines.map(({ color }) => {
      const isTotal = !color;
      return line({ color: visibleColor(color), fill: isTotal ? themeColor("text", 0.04) : undefined });
    });
    return lines.length ? lines : [{}];
  },
  columns: () => (figures.lines.length ? figures.lines.map(({ values }) => values) : [figures.times.map(() => null)]),
  describe: (index) =>
    figures.lines
      .filter(({ values }) => values[index] !== null)
      .sort((a, b) => b.values[index] - a.values[index])
      .slice(0, MOST_TOOLTIP_ROWS)
      .map(({ label, values, color }) => [label, values[index].toLocaleString(), visibleColor(color)]),
  wholeNumbers: true,
});

// An empty `show` means that nothing is ticked. Without any, the page would show its default.
const toggles = document.getElementById("toggles");
toggles.addEventListener("input", () => {
  const ticked = new FormData(toggles).getAll("show");
  navigate({ show: [ticked.join(",")] });
});
