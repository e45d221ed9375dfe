// The three charts of a server's page: players, availability and latency.

import { createChart, figures, line, themeColor } from "./plot.js";

// The states of the availability chart from the bottom up, each with its label and its colour.
const STATES = [
  ["down", "Down", "down"],
  ["maintenance", "Maintenance", "accent"],
  ["sleeping", "Sleeping", "sleep"],
  ["up", "Up", "up"],
];
const COLUMN_PX = 2;

const number = (value) => value.toLocaleString(undefined, { maximumFractionDigits: 1 });
const percent = (share) => `${Number((share * 100).toFixed(2))}%`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

// For each column of pixels, the seconds that it covers in each state.
function secondsByColumn(columnCount) {
  const columns = Array.from({ length: columnCount }, () => STATES.map(() => 0));
  const columnAt = (time) => ((time - figures.start) / (figures.end - figures.start)) * columnCount;
  for (const period of figures.periods.filter(Boolean)) {
    const [left, right] = [columnAt(period.start), columnAt(period.end)];
    for (let column = Math.max(Math.floor(left), 0); column < Math.min(right, columnCount); column++) {
      const overlap = (Math.min(right, column + 1) - Math.max(left, column)) / (right - left);
      STATES.forEach(([state], index) => (columns[column][index] += period[state] * overlap));
    }
  }
  return columns;
}

// Each state takes the share of a column's height that it took of that column's time.
// Downtime gets one pixel at least, so that a short outage can still be found.
function paintAvailability({ ctx, bbox }) {
  const columnWidth = Math.round(COLUMN_PX * devicePixelRatio);
  const colors = STATES.map(([state, , color]) => themeColor(color, state === "down" ? 1 : 0.45));
  ctx.save();
  secondsByColumn(Math.max(Math.floor(bbox.width / columnWidth), 0)).forEach((seconds, column) => {
    let bottom = bbox.top + bbox.height;
    seconds.forEach((amount, index) => {
      if (!amount) return;
      const wanted = Math.max((amount / sum(seconds)) * bbox.height, devicePixelRatio);
      const height = Math.min(wanted, bottom - bbox.top);
      bottom -= height;
      ctx.fillStyle = colors[index];
      ctx.fillRect(Math.round(bbox.left) + column * columnWidth, bottom, columnWidth, height);
    });
  });
  ctx.restore();
}

function describe(index) {
  const [mean, peak, latency] = [figures.means[index], figures.peaks[index], figures.latencies[index]];
  const period = figures.periods[index];
  const rows = [];
  if (figures.step && peak !== null) rows.push(["Peak players", number(peak), themeColor("up", 0.45)]);
  if (mean !== null) rows.push([figures.step ? "Mean players" : "Players", number(mean), themeColor("up")]);
  if (latency !== null) rows.push(["Latency", `${number(latency)} ms`, themeColor("muted")]);
  if (!period) return rows;
  const known = sum(STATES.map(([state]) => period[state]));
  for (const [state, label, color] of STATES) {
    if (state === "up" || !period[state]) continue;
    rows.push([label, figures.step ? percent(period[state] / known) : "", themeColor(color)]);
  }
  return rows;
}

createChart(document.getElementById("players-chart"), {
  series: () => [
    line({ color: themeColor("up", 0.45), width: 1, fill: themeColor("up", 0.08) }),
    line({ color: themeColor("up"), fill: themeColor("up", 0.1) }),
  ],
  columns: () => [figures.peaks, figures.means],
  describe,
  wholeNumbers: true,
});
createChart(document.getElementById("availability-chart"), {
  series: () => [{}],
  columns: () => [figures.times.map(() => null)],
  describe,
  paint: paintAvailability,
  showTimes: false,
});
createChart(document.getElementById("latency-chart"), {
  series: () => [line({ color: themeColor("muted"), width: 1.25, fill: themeColor("muted", 0.08) })],
  columns: () => [figures.latencies],
  describe,
});
