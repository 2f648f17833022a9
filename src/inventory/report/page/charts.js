// A series is { name, color, value(row) }. `color` names a CSS variable of the page.
const getColor = (series) => `var(--${series.color})`;

function renderLegend(series) {
  const key = (item) => html("span", {}, html("i", { style: `background: ${getColor(item)}` }), item.name);
  return html("div", { class: "legend" }, series.map(key));
}

const sumSeries = (series, row) => series.reduce((sum, item) => sum + item.value(row), 0);

// Renders one labelled bar for each row, with the series stacked horizontally. `aside` formats a row's note.
function renderBarChart(rows, label, series, format, aside) {
  const maxTotal = Math.max(1, ...rows.map((row) => sumSeries(series, row)));
  const renderSegment = (row, item) =>
    html("i", {
      title: `${item.name}: ${format(item.value(row))}`,
      style: `width: ${(100 * item.value(row)) / maxTotal}%; background: ${getColor(item)}`,
    });
  const renderRow = (row) => [
    html("span", { class: "label", title: label(row) }, label(row)),
    html("span", { class: "track" }, series.map((item) => renderSegment(row, item))),
    html("span", { class: "value" }, format(sumSeries(series, row))),
    html("span", { class: "aside" }, aside(row)),
  ];
  return [series.length > 1 && renderLegend(series), html("div", { class: "bars" }, rows.flatMap(renderRow))];
}

const PLOT = { width: 560, height: 230, left: 72, right: 520, top: 10, bottom: 204 };

// Returns an axis from zero, with round steps in the unit that `format` prints.
function makeValueAxis(maxValue, format) {
  const unit = format === formatBytes ? 1024 ** getUnitExponent(maxValue, 1024) : 1;
  const minStep = Math.max(maxValue / 4, 1) / unit;
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = unit * magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= minStep);
  const stepCount = Math.max(1, Math.ceil(maxValue / step));
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / (stepCount * step);
  const tick = (value) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y(value), y2: y(value) }),
    svg("text", { x: PLOT.left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value).replace(".0 ", " ")),
  ];
  return { y, marks: Array.from({ length: stepCount + 1 }, (_, index) => tick(index * step)).flat() };
}

// Returns a linear time axis. Labels as many dates as fit, starting from the latest.
function makeDateAxis(dates) {
  const margin = 24;
  const [first, last] = [dates[0], dates.at(-1)].map(Date.parse);
  const getFraction = (date) => (first === last ? 0.5 : (Date.parse(date) - first) / (last - first));
  const x = (date) => PLOT.left + margin + (PLOT.right - PLOT.left - 2 * margin) * getFraction(date);
  const marks = [];
  let maxLabelX = Infinity;
  for (const date of dates.toReversed()) {
    if (x(date) > maxLabelX) continue;
    marks.push(svg("line", { class: "tick", x1: x(date), x2: x(date), y1: PLOT.bottom, y2: PLOT.bottom + 5 }));
    marks.push(svg("text", { x: x(date), y: PLOT.bottom + 19, "text-anchor": "middle" }, date));
    maxLabelX = x(date) - 88;
  }
  const gap = Math.min(2 * margin, ...dates.slice(1).map((date, index) => x(date) - x(dates[index])));
  return { x, gap, marks };
}

function renderPlot(series, ...marks) {
  const label = series.map((item) => item.name).join(", ");
  const attributes = { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": label };
  return [renderLegend(series), svg("svg", attributes, ...marks)];
}

// A partial scan is drawn as a hollow dot that the line skips.
function renderLineChart(scans, series, format) {
  const values = makeValueAxis(Math.max(...series.flatMap((item) => scans.map(item.value))), format);
  const dates = makeDateAxis(scans.map((scan) => scan.acq));
  const renderSeries = (item) => {
    const known = scans.filter((scan) => item.value(scan) !== null);
    const getPoint = (scan) => ({ cx: dates.x(scan.acq), cy: values.y(item.value(scan)) });
    const points = known.filter((scan) => !scan.partial).flatMap((scan) => Object.values(getPoint(scan)));
    const stroke = `stroke: ${getColor(item)}; stroke-width: 2`;
    const renderDot = (scan) =>
      svg(
        "circle",
        { ...getPoint(scan), r: 3, style: `${stroke}; fill: ${scan.partial ? "var(--card)" : getColor(item)}` },
        svg("title", {}, `${scan.acq}${scan.partial ? " (partial)" : ""}: ${format(item.value(scan))}`),
      );
    return [svg("polyline", { points, style: `${stroke}; fill: none` }), ...known.map(renderDot)];
  };
  return renderPlot(series, values.marks, dates.marks, series.flatMap(renderSeries));
}

// Renders one stacked column for each pair of scans, at the later scan's date.
function renderColumnChart(pairs, series) {
  const values = makeValueAxis(Math.max(...pairs.map((pair) => sumSeries(series, pair))), formatCompactCount);
  const dates = makeDateAxis(pairs.map((pair) => pair.to));
  const width = Math.max(1, 0.7 * dates.gap);
  const renderBlock = (pair, item, index) => {
    const [low, high] = [index, index + 1].map((end) => values.y(sumSeries(series.slice(0, end), pair)));
    const box = { x: dates.x(pair.to) - width / 2, y: high, width, height: low - high };
    const title = `${item.name} from ${pair.from} to ${pair.to}: ${formatQuantity(item.value(pair) ?? 0, "file")}`;
    return svg("rect", { ...box, style: `fill: ${getColor(item)}` }, svg("title", {}, title));
  };
  const blocks = pairs.flatMap((pair) => series.map((item, index) => renderBlock(pair, item, index)));
  return renderPlot(series, values.marks, dates.marks, blocks);
}
