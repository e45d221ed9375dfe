// A server's history, drawn with uPlot.
"use strict";
{
  const section = document.getElementById("history");
  const span = Number(section.dataset.span);
  const longestGap = Number(section.dataset.gap);
  const tick = new Intl.DateTimeFormat(undefined, span > 86400 ? { day: "numeric", month: "short" } : { timeStyle: "short" });
  const WHOLE_STEPS = [...Array(10).keys()].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));
  let points = [];

  // The canvas cannot read CSS variables, so ask the browser what one comes to.
  const color = (name) => {
    section.style.outlineColor = `var(--${name})`;
    return getComputedStyle(section).outlineColor;
  };

  // A hole wherever nobody was watching, so that the line does not bridge it.
  const withHoles = (measured) =>
    measured.flatMap((point, index) => {
      const previous = measured[index - 1];
      return previous && point.time - previous.time > longestGap ? [{ time: previous.time + 1 }, point] : [point];
    });

  const shadeFailures = (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.fillStyle = color("down-wash");
    ctx.beginPath(); // one path, so that where marks overlap they are no darker
    points.forEach((point, index) => {
      if (point.uptime == null || point.uptime === 1) return;
      const x = (time) => Math.round(plot.valToPos(time, "x", true));
      const left = Math.max(x(point.time), bbox.left);
      const right = x(points[index + 1]?.time ?? Date.now() / 1000);
      ctx.rect(left, bbox.top, Math.max(right - left, 2), bbox.height);
    });
    ctx.fill();
    ctx.restore();
  };

  const createChart = (element) => {
    const tone = element.dataset.field === "latency_ms" ? "accent" : "up";
    const axis = { stroke: () => color("muted"), grid: { stroke: () => color("line"), width: 1 }, ticks: { show: false } };
    const size = () => ({ width: element.clientWidth, height: element.classList.contains("short") ? 130 : 220 });
    const now = () => Math.max(Date.now() / 1000, points.at(-1)?.time ?? 0);
    const options = {
      ...size(),
      cursor: { y: false, drag: { x: false }, sync: { key: "history" } },
      scales: {
        x: { range: () => [now() - span, now()] },
        y: { range: (_plot, _low, high) => [0, Math.max((high ?? 0) * 1.15, 1)] },
      },
      axes: [
        { ...axis, space: 80, size: 32, values: (_plot, times) => times.map((time) => tick.format(time * 1000)) },
        { ...axis, size: 52, ...(tone === "up" && { incrs: WHOLE_STEPS }) },
      ],
      series: [
        { value: (_plot, time) => (time == null ? "" : new Date(time * 1000).toLocaleString()) },
        { label: element.dataset.label, width: 2, stroke: () => color(tone), fill: () => color(`${tone}-wash`), points: { show: () => points.length < 30 } },
      ],
      hooks: { drawAxes: [shadeFailures] },
    };
    const plot = new uPlot(options, [[], []], element);
    new ResizeObserver(() => plot.setSize(size())).observe(element);
    return () => plot.setData([points.map((p) => p.time), points.map((p) => p[element.dataset.field] ?? null)]);
  };

  const charts = [...section.querySelectorAll(".chart")].map(createChart);
  const draw = () => charts.forEach((redraw) => redraw());
  const load = async () => {
    const response = await fetch(section.dataset.source, { cache: "no-store" });
    if (!response.ok) return;
    points = withHoles((await response.json()).points);
    section.dataset.points = points.length;
    draw();
  };

  addEventListener("refreshed", load);
  addEventListener("themechange", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  load();
}
