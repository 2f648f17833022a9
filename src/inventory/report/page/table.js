// A column is { name, value(row), format }, and is numeric if it has a format. All-null columns are omitted.
function renderTable(rows, allColumns) {
  const columns = allColumns.filter((column) => rows.some((row) => (column.value(row) ?? null) !== null));
  const getAlignment = (column) => (column.format ? { class: "number" } : {});
  const renderCell = (column, value) => {
    const exact = column.format === formatBytes && value !== null ? { title: formatQuantity(value, "byte") } : {};
    return html("td", { ...getAlignment(column), ...exact }, value === null ? "–" : (column.format ?? String)(value));
  };
  const tableRows = rows.map((row) => {
    const values = columns.map((column) => column.value(row) ?? null);
    return { values, element: html("tr", {}, values.map((value, index) => renderCell(columns[index], value))) };
  });

  const body = html("tbody", {});
  const filter = html("input", { type: "search", placeholder: `Filter ${formatQuantity(rows.length, "row")}` });
  const renderRows = () => {
    const filterText = filter.value.toLowerCase();
    const matches = ({ values }) => values.slice(0, 2).some((value) => `${value}`.toLowerCase().includes(filterText));
    body.replaceChildren();
    for (const tableRow of tableRows.filter(matches)) body.append(tableRow.element);
  };
  filter.addEventListener("input", renderRows);

  const compareText = new Intl.Collator("en", { numeric: true }).compare;
  const sortBy = (index) => {
    const previousOrder = headers[index].ariaSort;
    const descending = previousOrder ? previousOrder === "ascending" : Boolean(columns[index].format);
    const compare = columns[index].format ? (a, b) => a - b : compareText;
    const order = (a, b) => (a === null) - (b === null) || (descending ? compare(b, a) : compare(a, b));
    tableRows.sort((a, b) => order(a.values[index], b.values[index]));
    for (const headerCell of headers) headerCell.ariaSort = null;
    headers[index].ariaSort = descending ? "descending" : "ascending";
    renderRows();
  };
  const headers = columns.map((column, index) => {
    const button = html("button", {}, column.name);
    button.addEventListener("click", () => sortBy(index));
    return html("th", getAlignment(column), button);
  });

  renderRows();
  const head = html("thead", {}, html("tr", {}, headers));
  return [rows.length > 15 && filter, html("div", { class: "scroll" }, html("table", {}, head, body))];
}
