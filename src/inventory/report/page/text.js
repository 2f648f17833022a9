// String children become text nodes, so no name in the data is parsed as markup.
function populateElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child));
  return node;
}

const html = (tag, attributes, ...children) => populateElement(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const formatCount = (number) => number.toLocaleString("en-US");
const formatQuantity = (number, noun) => `${formatCount(number)} ${noun}${number === 1 ? "" : "s"}`;
const formatCompactCount = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const formatPercent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;

// Returns the exponent of the largest power of `base` that does not exceed `number`.
const getUnitExponent = (number, base) =>
  [1, 2, 3, 4, 5, 6].findLast((exponent) => Math.abs(number) >= base ** exponent) ?? 0;

function formatBytes(number) {
  const unit = getUnitExponent(number, 1024);
  return unit === 0 ? `${number} B` : `${(number / 1024 ** unit).toFixed(1)} ${" KMGTPE"[unit]}iB`;
}

function formatDecimalBytes(number) {
  const unit = getUnitExponent(number, 1000);
  return `${number / 1000 ** unit} ${["B", "kB", "MB", "GB", "TB"][unit]}`;
}

function formatSizeBucket({ from_bytes: from, below_bytes: below }) {
  if (from === null) return "Unknown";
  if (below === null) return `${formatDecimalBytes(from)} and up`;
  return from === 0 ? "Empty" : `${formatDecimalBytes(from)} – ${formatDecimalBytes(below)}`;
}

function formatAgeBucket({ from_days: from, below_days: below }) {
  if (from === null) return "Unknown";
  if (below === null) return `${from / 365} years and up`;
  return from < 365 ? `${from} – ${below} days` : `${from / 365} – ${below / 365} years`;
}
