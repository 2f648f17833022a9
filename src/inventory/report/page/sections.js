const report = JSON.parse(document.getElementById("report").textContent);
const { totals, omitted } = report;
const MAX_BAR_COUNT = 12;

const makeMetric = (name, key, format, color) => ({ name, format, color, value: (row) => row[key] });
const APPARENT = makeMetric("Apparent size", "bytes", formatBytes, "main");
const ALLOCATED = makeMetric("Allocated size", "allocated_bytes", formatBytes, "second");
const FILES = makeMetric("Files", "files", formatCount, "main");
const COLD = makeMetric("Cold", "cold_bytes", formatBytes, "cold");
const CHANGES = [
  makeMetric("Created", "created", formatCount, "second"),
  makeMetric("Modified", "modified", formatCount, "modified"),
  makeMetric("Deleted", "deleted", formatCount, "deleted"),
];

const isKnown = (metric) => metric.value(totals) !== null;
// The metric for bars and rankings: the first of these that the scan has.
const MEASURE = [APPARENT, ALLOCATED, FILES].find(isKnown);
const measureName = MEASURE.name.toLowerCase();
const coldDefinition = `neither read nor written for ${formatQuantity(report.cold_days, "day")}`;
const formatShare = (row) => formatPercent(MEASURE.value(row), MEASURE.value(totals));
const SHARE = { name: "Share", value: MEASURE.value, format: (part) => formatPercent(part, MEASURE.value(totals)) };
const USAGE_COLUMNS = [FILES, APPARENT, ALLOCATED, COLD, SHARE];

const getTldName = (row) => row.tld ?? "(no tld)";
const getOwnerName = (row) => (row.uid === null ? "Unknown" : row.name ? `${row.name} (${row.uid})` : `uid ${row.uid}`);

const renderSection = (id, title, caption, content, width = "") =>
  html("section", { id, class: width }, html("h2", {}, title), html("p", {}, caption), content);

function renderHeader() {
  const subject = report.selected_tlds.join(", ") || report.hive;
  document.title = `Storage report: ${subject}, ${report.acq}`;
  const owners = totals.owners === null ? "" : ` · ${formatQuantity(totals.owners, "owner")}`;
  return html(
    "header",
    {},
    html("h1", {}, `Storage report: ${subject}`),
    html("p", {}, `Scan of ${report.acq} · ${formatQuantity(report.tlds.length, "tld")}${owners}`),
    report.partial && html("p", { class: "partial" }, `Partial scan: ${report.partial}.`),
  );
}

function renderTiles() {
  const before = report.growth.slice(0, -1).findLast((scan) => !scan.partial);
  const formatChange = (metric) => {
    if (report.partial || !before || metric.value(before) === null) return "";
    const difference = metric.value(totals) - metric.value(before);
    return `${difference < 0 ? "−" : "+"}${metric.format(Math.abs(difference))} since ${before.acq}`;
  };
  const renderTile = (metric, note = formatChange) =>
    isKnown(metric) &&
    html("div", { class: "tile" }, [
      html("span", {}, metric.name),
      html("strong", {}, metric.format(metric.value(totals))),
      html("span", {}, note(metric)),
    ]);
  const formatColdShare = () =>
    `${formatPercent(totals.cold_bytes, totals.bytes)}, unused for ${formatQuantity(report.cold_days, "day")}`;
  const tiles = [renderTile(APPARENT), renderTile(ALLOCATED), renderTile(FILES), renderTile(COLD, formatColdShare)];
  return html("div", { class: "tiles" }, tiles);
}

function renderLargest(id, subject, rows, label) {
  const inUse = { name: "In use", color: "main", value: (row) => row.bytes - row.cold_bytes };
  const series = isKnown(COLD) ? [inUse, COLD] : [MEASURE];
  const chart = renderBarChart(rows.slice(0, MAX_BAR_COUNT), label, series, MEASURE.format, formatShare);
  return renderSection(id, `Largest ${subject}`, `By ${measureName}, with the share of the total`, chart);
}

// Omits trailing empty buckets.
function renderHistogram(id, title, caption, label) {
  const buckets = report[id];
  if (!buckets) return null;
  const last = buckets.findLastIndex((bucket) => bucket.files > 0 && label(bucket) !== "Unknown");
  const shown = buckets.filter((bucket, index) => index <= last || bucket.files > 0);
  const formatFiles = (row) => `${formatCompactCount(row.files)} file${row.files === 1 ? "" : "s"}`;
  const chart = renderBarChart(shown, label, [MEASURE], MEASURE.format, MEASURE === FILES ? formatShare : formatFiles);
  return renderSection(id, title, `${MEASURE.name}, ${caption}`, chart);
}

function renderGrowth() {
  const series = MEASURE === FILES ? [FILES] : [APPARENT, ALLOCATED].filter(isKnown);
  const hollow = report.growth.some((scan) => scan.partial) ? ". A hollow dot is a partial scan" : "";
  const caption = `Over ${formatQuantity(report.growth.length, "scan")}${hollow}`;
  return renderSection("growth", "Growth", caption, renderLineChart(report.growth, series, MEASURE.format));
}

function renderChurn() {
  const series = CHANGES.filter((metric) => report.churn.some((pair) => metric.value(pair) !== null));
  const caption = "Files changed since the previous scan, in the tlds that both have";
  return renderSection("churn", "Churn", caption, renderColumnChart(report.churn, series));
}

function renderColdDirectories() {
  const trees = report.cold_directories;
  const idle = makeMetric("Idle for", "idle_days", (days) => formatQuantity(days, "day"));
  const columns = [makeMetric("Directory", "path"), makeMetric("tld", "tld"), FILES, APPARENT, ALLOCATED, idle];
  const caption = `${trees.length ? "Trees" : "There is no tree"} in which every file was ${coldDefinition}`;
  const content = trees.length > 0 && renderTable(trees, columns);
  return renderSection("cold_directories", "Largest cold directories", caption, content, "wide");
}

function renderListing(id, title, rows, name, label, total) {
  const caption = `${rows.length < total ? "The largest" : "All"} ${formatCount(rows.length)}, by ${measureName}`;
  return renderSection(id, title, caption, renderTable(rows, [{ name, value: label }, ...USAGE_COLUMNS]), "wide");
}

function renderScans() {
  const rows = report.growth.map((scan, index) => ({ ...report.churn?.[index - 1], ...scan })).reverse();
  const date = { name: "Scan", value: (row) => row.acq + (row.partial ? " (partial)" : "") };
  const read = makeMetric("Only read", "accessed", formatCount);
  const columns = [date, makeMetric("tlds", "tlds", formatCount), FILES, APPARENT, ALLOCATED, ...CHANGES, read];
  const caption = "Changes are in files, since the previous scan";
  return renderSection("scans", "Scans", caption, renderTable(rows, columns), "wide");
}

function renderFooter() {
  const directories = totals.directories === null ? "" : `, of which there are ${formatCount(totals.directories)}`;
  const lines = [
    `Files include directories${directories}. Apparent size is a file's length, and allocated size what it occupies.`,
    isKnown(COLD) && `A file is cold if it was ${coldDefinition} before the scan.`,
    totals.extra_links !== null &&
      `A file with several hard links counts once, which leaves out ${formatQuantity(totals.extra_links, "path")}.`,
    ...Object.entries(omitted).map(([part, reason]) => `Left out: ${part.replace("_", " ")}, since ${reason}.`),
  ];
  return html("footer", {}, lines.map((line) => line && html("p", {}, line)));
}

const hasTlds = report.tlds.length > 1 || report.selected_tlds.length === 0;
const sections = [
  hasTlds && renderLargest("largest_tlds", "tlds", report.tlds, getTldName),
  report.owners && renderLargest("largest_owners", "owners", report.owners, getOwnerName),
  renderHistogram("access_ages", "Access age", `by the time from the last read to ${report.acq}`, formatAgeBucket),
  renderHistogram("file_sizes", "File size", "by the size of each file", formatSizeBucket),
  report.growth.length > 1 && renderGrowth(),
  report.churn && renderChurn(),
  report.cold_directories && renderColdDirectories(),
  hasTlds && renderListing("tlds", "Top-level directories", report.tlds, "tld", getTldName, report.tlds.length),
  report.owners && renderListing("owners", "Owners", report.owners, "Owner", getOwnerName, totals.owners),
  renderScans(),
];
document.body.append(renderHeader(), renderTiles(), html("main", {}, sections), renderFooter());
