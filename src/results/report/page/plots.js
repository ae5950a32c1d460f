"use strict";

// Draws a view's plots with Chart.js. A point or bar that has a `row` belongs to that row of the table.

const paletteColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const shortNumber = (value) => String(Number(value.toPrecision(3)));

function formatOnAxis(axis, value) {
  if (!axis.scale.endsWith("time") || value === 0) return shortNumber(value);
  if (value >= 1e6) return `${shortNumber(value / 1e6)} s`;
  return value >= 1e3 ? `${shortNumber(value / 1e3)} ms` : `${shortNumber(value)} us`;
}

// Round values between the ends, since a logarithmic axis by default has a tick for every digit.
function logarithmicTicks({ min, max }) {
  const [, digits] = [
    [3, [1]],
    [1, [1, 2, 5]],
    [0.5, [1, 1.5, 2, 3, 5, 7]],
    [-1, [1, 1.1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9]],
  ].find(([decades]) => Math.log10(max / min) > decades);
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); power <= Math.log10(max); power++) {
    ticks.push(...digits.map((digit) => ({ value: digit * 10 ** power })));
  }
  return ticks.filter(({ value }) => value >= min && value <= max);
}

function axisOptions(axis, values) {
  const options = {
    type: "linear",
    title: { display: axis.title !== "", text: axis.title },
    ticks: { callback: (value) => formatOnAxis(axis, value), maxRotation: 0, autoSkipPadding: 16 },
  };
  const positive = values.filter((value) => value > 0);
  if (!axis.scale.startsWith("logarithmic") || positive.length === 0) return { ...options, beginAtZero: true };
  return {
    ...options,
    type: "logarithmic",
    min: positive.reduce((a, b) => Math.min(a, b)) / 1.15,
    max: positive.reduce((a, b) => Math.max(a, b)) * 1.15,
    afterBuildTicks: (scale) => (scale.ticks = logarithmicTicks(scale)),
  };
}

function dataset(series, plot, crowded) {
  const colour = paletteColour(series.colour);
  const backdrop = { borderWidth: 1.5, pointStyle: "line", pointHitRadius: 0, pointHoverRadius: 0 };
  const byMark = {
    bar: { data: series.points.map(({ x }) => x), barThickness: plot.stacked ? 10 : 6 },
    dot: { backgroundColor: `${colour}b0`, borderWidth: 0, pointRadius: crowded ? 2 : 4, pointHoverRadius: 6 },
    dash: { ...backdrop, pointRadius: crowded ? 2 : 4, order: 2 },
    line: { ...backdrop, showLine: true, pointRadius: 0, order: 1 },
    marked_line: { showLine: true, borderWidth: 2, pointRadius: 3 },
  };
  const common = { label: series.label, data: series.points, borderColor: colour, backgroundColor: colour };
  return { ...common, ...byMark[series.mark] };
}

// Each label stands above its bar, where it has the plot's whole width.
function barAxisOptions(plot) {
  const ticks = { autoSkip: false, mirror: true, labelOffset: -13, padding: 0, font: { size: 11 }, z: 1 };
  return { stacked: plot.stacked, offset: true, grid: { display: false }, ticks };
}

function drawPlot(canvas, plot, { describeRow, revealRow }) {
  Chart.defaults.color = paletteColour("soft");
  Chart.defaults.borderColor = paletteColour("rule");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const bars = plot.barLabels.length > 0;
  const points = plot.series.flatMap((series) => series.points);
  const pointOf = ({ datasetIndex, index, dataIndex }) => plot.series[datasetIndex].points[index ?? dataIndex];
  const [x, y] = ["x", "y"].map((axis) => axisOptions(plot[axis], points.map((point) => point[axis])));
  const describePoint = (item) => {
    const along = (axis) => formatOnAxis(plot[axis], pointOf(item)[axis]);
    if (bars) return `${item.dataset.label}: ${along("x")}`;
    return [item.dataset.label, `${plot.x.title}: ${along("x")}`, `${plot.y.title}: ${along("y")}`];
  };
  const datasets = plot.series.map((series) => dataset(series, plot, points.length > 1000));
  return new Chart(canvas, {
    type: bars ? "bar" : "scatter",
    data: { labels: plot.barLabels, datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 8 } },
      indexAxis: bars ? "y" : "x",
      scales: bars ? { x: { ...x, stacked: plot.stacked }, y: barAxisOptions(plot) } : { x, y },
      onClick: (_, items) => {
        const point = items.map(pointOf).find(({ row }) => row !== undefined);
        if (point) revealRow(point.row);
      },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, boxWidth: 8, boxHeight: 8 } },
        tooltip: {
          displayColors: false,
          filter: (_, position) => position === 0,
          callbacks: {
            title: ([item]) => (item && pointOf(item).row !== undefined ? describeRow(pointOf(item).row) : ""),
            label: describePoint,
          },
        },
      },
    },
  });
}
