// What every chart shares: a time axis drawn with uPlot, a tooltip, and zooming by dragging.

import { navigate } from "./live.js";

const DAY = 86400;
const NARROWEST_ZOOM_SECONDS = 60;
const SHORTEST_DRAG_PX = 8;
const SHORTEST_LINE_PX = 4;
const WHOLE_STEPS = [...Array(10).keys()].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));

// The server puts a chart's figures in the page, so they are exactly as fresh as the rest of it.
const readFigures = () => JSON.parse(document.getElementById("figures").dataset.json);
export let figures = readFigures();
addEventListener("refreshed", () => (figures = readFigures()));

// A canvas cannot read CSS, so the browser is asked what a colour comes to.
export function resolveColor(css, currentColor = "") {
  const probe = document.getElementById("figures");
  Object.assign(probe.style, { color: currentColor, backgroundColor: css });
  const resolved = getComputedStyle(probe).backgroundColor;
  Object.assign(probe.style, { color: "", backgroundColor: "" });
  return resolved;
}
export const themeColor = (name, opacity = 1) => resolveColor(`rgb(from var(--${name}) r g b / ${opacity})`);

const formatTime = (time, options) => new Date(time * 1000).toLocaleString(undefined, options);

function tickLabels(_plot, times, _axis, _space, increment) {
  return times.map((time) => {
    const date = new Date(time * 1000);
    const isMidnight = date.getHours() === 0 && date.getMinutes() === 0;
    if (increment >= 365 * DAY) return formatTime(time, { year: "numeric" });
    if (increment >= 28 * DAY) return formatTime(time, { month: "short", year: "numeric" });
    if (increment >= DAY || isMidnight) return formatTime(time, { day: "numeric", month: "short" });
    return formatTime(time, { timeStyle: increment < 60 ? "medium" : "short" });
  });
}

// Names the period of one point. Daily sums are kept by UTC day, and weeks count back from the last day.
function describePeriod(time) {
  const { step } = figures;
  if (!step) return formatTime(time, { dateStyle: "medium", timeStyle: "medium" });
  const origin = (Math.floor(figures.end / DAY) + 1) * DAY;
  const start = step > DAY ? origin + Math.floor((time - origin) / step) * step : Math.floor(time / step) * step;
  const format = (options) => new Intl.DateTimeFormat(undefined, { dateStyle: "medium", ...options });
  if (step < DAY) return format({ timeStyle: "short" }).formatRange(start * 1000, (start + step) * 1000);
  return format({ timeZone: "UTC" }).formatRange(Math.max(start, figures.start) * 1000, (start + step - 1) * 1000);
}

// A stretch of known values that is too short to show as a line gets a dot at its highest point.
function lonePoints(plot, seriesIndex) {
  const [times, values] = [plot.data[0], plot.data[seriesIndex]];
  const x = (index) => plot.valToPos(times[index], "x");
  const dots = [];
  for (let first = 0; first < values.length; first++) {
    if (values[first] === null) continue;
    let [last, highest] = [first, first];
    while (last + 1 < values.length && values[last + 1] !== null) {
      last++;
      if (values[last] > values[highest]) highest = last;
    }
    if (x(last) - x(first) < SHORTEST_LINE_PX) dots.push(highest);
    first = last;
  }
  return dots;
}

export function line({ color, width = 1.5, fill }) {
  const points = { show: false, filter: lonePoints, size: 5, width: 0, fill: color };
  return { stroke: color, width, fill, points, pxAlign: 0 };
}

// `rows` are [label, value, colour]. They go in as text, because a label may be a server's name.
function fillTooltip(tooltip, heading, rows) {
  tooltip.replaceChildren(Object.assign(document.createElement("strong"), { textContent: heading }));
  for (const [label, value, color] of rows) {
    const key = Object.assign(document.createElement("span"), { textContent: label });
    key.style.borderColor = color;
    tooltip.append(key, Object.assign(document.createElement("b"), { textContent: value }));
  }
}

function addTooltip(plot, describe) {
  const tooltip = Object.assign(document.createElement("div"), { className: "tooltip", hidden: true });
  plot.over.append(tooltip);
  plot.hooks.setCursor = [
    () => {
      const { idx, left } = plot.cursor;
      const isNear = idx !== null && Math.abs(plot.valToPos(plot.data[0][idx], "x") - left) < 40;
      const rows = isNear ? describe(idx) : [];
      tooltip.hidden = rows.length === 0;
      if (tooltip.hidden) return;
      fillTooltip(tooltip, describePeriod(plot.data[0][idx]), rows);
      const fitsRight = left + 12 + tooltip.offsetWidth <= plot.over.clientWidth;
      const x = fitsRight ? left + 12 : left - 12 - tooltip.offsetWidth;
      tooltip.style.left = `${Math.max(x, -plot.over.offsetLeft)}px`;
    },
  ];
}

// uPlot's own dragging knows only the mouse. Pointer events serve a finger as well.
function addZoom(plot) {
  const { over } = plot;
  const position = (event) => Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), over.clientWidth);
  const select = (left, right) => plot.setSelect({ left, width: right - left, top: 0, height: over.clientHeight }, false);
  let origin = null;
  const dragged = (event) => [origin, position(event)].sort((a, b) => a - b);
  const cancel = () => {
    origin = null;
    select(0, 0);
  };

  over.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    origin = position(event);
    over.setPointerCapture(event.pointerId);
  });
  over.addEventListener("pointermove", (event) => origin === null || select(...dragged(event)));
  over.addEventListener("pointercancel", cancel);
  over.addEventListener("pointerup", (event) => {
    if (origin === null) return;
    const [left, right] = dragged(event);
    cancel();
    if (right - left < SHORTEST_DRAG_PX) return;
    const from = Math.floor(plot.posToVal(left, "x"));
    const to = Math.max(Math.ceil(plot.posToVal(right, "x")), from + NARROWEST_ZOOM_SECONDS);
    navigate({ range: [], from: [from], to: [to] });
  });
}

// Draws a chart in `element`, and keeps it in step with the figures, the theme and the width.
//
// `series()` gives uPlot's series, `columns()` their values, and `describe(index)` a tooltip's rows.
export function createChart(element, { series, columns, describe, wholeNumbers, showTimes = true, paint }) {
  const size = () => ({ width: element.clientWidth, height: element.clientHeight });
  const axis = {
    font: `12px ${getComputedStyle(element).fontFamily}`,
    stroke: () => themeColor("muted"),
    grid: { stroke: () => themeColor("line", 0.7), width: 1 },
    ticks: { show: false },
  };
  const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
  const valueAxis = { ...axis, size: 44, gap: 6, values: (_plot, values) => values.map(compact.format) };
  if (wholeNumbers) valueAxis.incrs = WHOLE_STEPS;
  if (paint) Object.assign(valueAxis, { values: () => [], grid: { show: false } });

  let plot, builtFor;
  const draw = () => {
    const wanted = series();
    const data = [figures.times, ...columns()];
    // Building anew would drop the cursor and a drag, so it is done only when the lines change.
    if (JSON.stringify(wanted) === builtFor) return plot.setData(data);
    builtFor = JSON.stringify(wanted);
    plot?.destroy();
    const options = {
      ...size(),
      padding: [paint ? 0 : 8, 12, showTimes ? 0 : 8, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false }, bind: { dblclick: () => null } },
      scales: {
        x: { range: () => [figures.start, figures.end] },
        y: { range: (_plot, _low, high) => [0, Math.max((high ?? 0) * 1.08, 1)] },
      },
      axes: [{ ...axis, show: showTimes, space: 76, size: 28, values: tickLabels }, valueAxis],
      series: [{}, ...wanted],
      hooks: { draw: paint ? [paint] : [] },
    };
    plot = new uPlot(options, data, element);
    addTooltip(plot, describe);
    addZoom(plot);
  };

  draw();
  new ResizeObserver(() => plot.setSize(size())).observe(element);
  addEventListener("refreshed", draw);
  addEventListener("themechange", draw);
}

// The form for a span by dates. The server would read the dates as UTC, so they are sent as times.
const dates = document.getElementById("dates");
// Swedish writes dates as a date field wants them: 2026-01-31.
const localDate = (time) => new Date(time * 1000).toLocaleDateString("sv");
let datesShownFor;

function showDates() {
  // A span that starts in the future would be an error page.
  dates.elements.from.max = localDate(Math.max(Date.now() / 1000, figures.end));
  if (datesShownFor === location.search) return;
  datesShownFor = location.search;
  const { from, to } = dates.elements;
  // The chart starts with a whole step, which may be on the day before the one that was asked for.
  const asked = Number(new URLSearchParams(location.search).get("from"));
  from.value = localDate(Math.max(figures.start, asked || 0));
  to.value = localDate(figures.end - 1);
}

dates.addEventListener("submit", (event) => {
  event.preventDefault();
  const [first, last] = [dates.elements.from.value, dates.elements.to.value].sort();
  const [from, to] = [new Date(`${first}T00:00`), new Date(`${last}T00:00`)];
  to.setDate(to.getDate() + 1);
  navigate({ range: [], from: [from / 1000], to: [to / 1000] });
});
addEventListener("refreshed", showDates);
showDates();
