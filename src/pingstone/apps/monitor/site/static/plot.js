// What every chart shares: a time axis drawn with uPlot, a tooltip, and zooming by dragging.

import { navigate } from "./live.js";

const DAY = 86400;
const NARROWEST_ZOOM_SECONDS = 60;
const SHORTEST_DRAG_PX = 8;
const SHORTEST_LINE_PX = 4;
const NARROWEST_FLAT_STEP_PX = 16;
const [VALUE_AXIS_PX, RIGHT_PADDING_PX, TICK_SPACE_PX, WIDEST_CHARACTER_PX] = [44, 12, 76, 7];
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

// Daily sums are kept by UTC day, so a chart of them names its days in UTC.
const isDaily = () => figures.step >= DAY;
const zone = () => (isDaily() ? { timeZone: "UTC" } : {});
const formatTime = (time, options) => new Date(time * 1000).toLocaleString(undefined, { ...options, ...zone() });
const pixelsPerSecond = (plot) => (plot.width - VALUE_AXIS_PX - RIGHT_PADDING_PX) / (figures.end - figures.start);

function tickLabel(time, increment) {
  const date = new Date(time * 1000);
  const isMidnight = date.getHours() === 0 && date.getMinutes() === 0;
  if (increment >= 365 * DAY) return formatTime(time, { year: "numeric" });
  if (increment >= 28 * DAY) return formatTime(time, { month: "short", year: "numeric" });
  if (increment >= DAY || isMidnight) return formatTime(time, { day: "numeric", month: "short" });
  return formatTime(time, { timeStyle: increment < 60 ? "medium" : "short" });
}

// A label that would run over the right edge is left out.
function tickLabels(plot, times, _axis, _space, increment) {
  return times.map((time) => {
    const label = tickLabel(time, increment);
    const room = (figures.end - time) * pixelsPerSecond(plot) + RIGHT_PADDING_PX;
    return (label.length * WIDEST_CHARACTER_PX) / 2 <= room ? label : "";
  });
}

// Ticks are never finer than the steps, since nothing was measured in between.
const tickSpace = (plot) => Math.max(TICK_SPACE_PX, 0.99 * Math.min(figures.step, DAY) * pixelsPerSecond(plot));

// The start and end of the step that holds a time, as far as the chart shows it.
function stepAround(time) {
  const { origin, step } = figures;
  const start = origin + Math.floor((time - origin) / step) * step;
  return [Math.max(start, figures.start), start + step];
}

function describeTime(time) {
  if (!figures.step) return formatTime(time, { dateStyle: "medium", timeStyle: "medium" });
  const [start, end] = stepAround(time);
  const format = (options) => new Intl.DateTimeFormat(undefined, { dateStyle: "medium", ...options });
  if (isDaily()) return `${format(zone()).formatRange(start * 1000, (end - 1) * 1000)} UTC`;
  return format({ timeStyle: "short" }).formatRange(start * 1000, end * 1000);
}

// A slope between two wide steps would show values that were never measured, so those are flat.
const stepsAreFlat = (plot) => figures.step * pixelsPerSecond(plot) >= NARROWEST_FLAT_STEP_PX;

function linePaths(plot, seriesIndex, ...range) {
  if (!stepsAreFlat(plot)) return uPlot.paths.linear()(plot, seriesIndex, ...range);
  const [stroke, fill, floor] = [new Path2D(), new Path2D(), plot.valToPos(0, "y", true)];
  plot.data[seriesIndex].forEach((value, index, values) => {
    if (value === null) return;
    const [left, right] = stepAround(plot.data[0][index]).map((time) => plot.valToPos(time, "x", true));
    const y = plot.valToPos(value, "y", true);
    stroke[index && values[index - 1] !== null ? "lineTo" : "moveTo"](left, y);
    stroke.lineTo(right, y);
    fill.rect(left, y, right - left, floor - y);
  });
  return { stroke, fill, flags: 1 };
}

// A stretch of known values that is too short to show as a line gets a dot at its highest point.
function lonePoints(plot, seriesIndex) {
  const [times, values] = [plot.data[0], plot.data[seriesIndex]];
  const x = (index) => plot.valToPos(times[index], "x");
  const dots = [];
  if (stepsAreFlat(plot)) return dots;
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
  return { stroke: color, width, fill, points, paths: linePaths, pxAlign: 0 };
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
      const reach = Math.max(40, (figures.step * pixelsPerSecond(plot)) / 2);
      const isNear = idx !== null && Math.abs(plot.valToPos(plot.data[0][idx], "x") - left) < reach;
      const rows = isNear ? describe(idx) : [];
      tooltip.hidden = rows.length === 0;
      if (tooltip.hidden) return;
      fillTooltip(tooltip, describeTime(plot.data[0][idx]), rows);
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
  const valueAxis = { ...axis, size: VALUE_AXIS_PX, gap: 6, values: (_plot, values) => values.map(compact.format) };
  if (wholeNumbers) valueAxis.incrs = WHOLE_STEPS;
  if (paint) Object.assign(valueAxis, { values: () => [], grid: { show: false } });

  let plot, builtFor;
  const draw = () => {
    const wanted = series();
    const data = [figures.times, ...columns()];
    // Building anew would drop the cursor and a drag, so it is done only when the lines change.
    if (JSON.stringify([wanted, isDaily()]) === builtFor) return plot.setData(data);
    builtFor = JSON.stringify([wanted, isDaily()]);
    plot?.destroy();
    const options = {
      ...size(),
      padding: [paint ? 0 : 8, RIGHT_PADDING_PX, showTimes ? 0 : 8, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false }, bind: { dblclick: () => null } },
      scales: {
        x: { range: () => [figures.start, figures.end] },
        y: { range: (_plot, _low, high) => [0, Math.max((high ?? 0) * 1.08, 1)] },
      },
      axes: [{ ...axis, show: showTimes, space: tickSpace, size: 28, values: tickLabels }, valueAxis],
      series: [{}, ...wanted],
      hooks: { draw: paint ? [paint] : [] },
    };
    if (isDaily()) options.tzDate = (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC");
    plot = new uPlot(options, data, element);
    addTooltip(plot, describe);
    addZoom(plot);
  };

  draw();
  new ResizeObserver(() => plot.setSize(size())).observe(element);
  addEventListener("refreshed", draw);
  addEventListener("themechange", draw);
}

// The form for a span by dates. They are the reader's own days, unless the chart's are UTC days.
const dates = document.getElementById("dates");
// Swedish writes dates as a date field wants them: 2026-01-31.
const fieldDate = (time) => new Date(time * 1000).toLocaleDateString("sv", zone());
let datesShownFor;

function showDates() {
  // A span that starts in the future would be an error page.
  dates.elements.from.max = fieldDate(Math.max(Date.now() / 1000, figures.end));
  if (datesShownFor === location.search) return;
  datesShownFor = location.search;
  const { from, to } = dates.elements;
  // The chart starts with a whole step, which may be on the day before the one that was asked for.
  const asked = Number(new URLSearchParams(location.search).get("from"));
  from.value = fieldDate(Math.max(figures.start, asked || 0));
  to.value = fieldDate(figures.end - 1);
}

dates.addEventListener("submit", (event) => {
  event.preventDefault();
  const [first, last] = [dates.elements.from.value, dates.elements.to.value].sort();
  const [from, to] = [new Date(`${first}T00:00`), new Date(`${last}T00:00`)];
  to.setDate(to.getDate() + 1);
  // The server reads dates as UTC. A day of the reader's would take in parts of two such days.
  const getsDays = (Date.now() - from) / 1000 > figures.hours_kept;
  navigate({ range: [], from: [getsDays ? first : from / 1000], to: [getsDays ? last : to / 1000] });
});
addEventListener("refreshed", showDates);
showDates();
