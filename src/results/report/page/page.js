// Lays out the views that convrig wrote into the page. Their text may be anyone's, so it only ever becomes text nodes.

const ROWS_AT_ONCE = 100;
const LONG_WORD = /\S{18}/;
const PROSE = /( [a-z]+[,;]?){4} /;

const byId = (id) => document.getElementById(id);
const views = JSON.parse(byId("views").textContent);
const textOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const valueOf = (cell) => (Array.isArray(cell) ? cell[1] : null);
const toneOf = (cell) => (Array.isArray(cell) ? cell[2] : undefined);

let view;
let table;
let charts = [];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) node.append(child);
  return node;
}

const paragraph = (text) => element("p", {}, text);
const columnClasses = (column) => ["number", "minor", "facet"].filter((kind) => column[kind]).join(" ");

function rowElement(columns, cells) {
  const cellElement = (cell, i) => {
    const isLong = LONG_WORD.test(textOf(cell));
    const isProse = PROSE.test(textOf(cell));
    const classes = [columnClasses(columns[i]), toneOf(cell), isLong && "long", isProse && "prose"];
    const className = classes.filter(Boolean).join(" ");
    return element("td", isLong ? { className, title: textOf(cell) } : { className }, textOf(cell));
  };
  return element("tr", {}, cells.map(cellElement));
}

function tableElement(headers, rows) {
  return element("table", {}, element("thead", {}, element("tr", {}, headers)), element("tbody", {}, rows));
}

async function copy(source, button) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // Without the clipboard, as on plain HTTP, the text is left ready for Ctrl-C.
    getSelection().selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function reproductionElement({ tool, text, remark }) {
  const body = element("div", {});
  const line = element("div", { className: "reproduction" }, element("span", {}, tool), body);
  if (text) {
    const source = element("pre", {}, text);
    const button = element("button", { type: "button", onclick: () => copy(source, button) }, "Copy");
    body.append(source);
    line.append(button);
  }
  if (remark) body.append(paragraph(remark));
  return line;
}

async function unpackDetail({ packs, rowsInPack }, row) {
  const bytes = Uint8Array.from(atob(packs[Math.floor(row / rowsInPack)]), (character) => character.charCodeAt(0));
  const details = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
  return details[row % rowsInPack];
}

function fillDetail(content, { notes, grid, reproductions }) {
  content.append(...notes.map(paragraph));
  if (grid.rows.length > 0) {
    const headers = grid.columns.map((column) => element("th", { className: columnClasses(column) }, column.title));
    const rows = grid.rows.map((cells) => rowElement(grid.columns, cells));
    content.append(element("div", { className: "scroll" }, tableElement(headers, rows)));
  }
  content.append(...reproductions.map(reproductionElement));
}

function detailElement(row) {
  const content = element("div", {});
  unpackDetail(view, row).then((detail) => fillDetail(content, detail));
  return element("tr", { className: "detail" }, element("td", { colSpan: table.shownColumns }, content));
}

function toggleRow(line, row) {
  if (table.open.delete(row)) {
    line.nextElementSibling.remove();
  } else {
    table.open.add(row);
    line.after(detailElement(row));
  }
  line.ariaExpanded = table.open.has(row);
}

function rowElements(row) {
  const line = rowElement(view.grid.columns, view.grid.rows[row]);
  if (view.packs.length === 0) return [line];
  line.dataset.row = row;
  line.tabIndex = 0;
  line.ariaExpanded = table.open.has(row);
  line.addEventListener("click", () => getSelection().isCollapsed && toggleRow(line, row));
  line.addEventListener("keydown", (event) => event.key === "Enter" && toggleRow(line, row));
  return table.open.has(row) ? [line, detailElement(row)] : [line];
}

function matchingRows() {
  const { rows } = view.grid;
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const facets = [...byId("facets").children].filter((select) => select.selectedIndex > 0);
  if (words.length > 0) view.searchable ??= rows.map((cells) => cells.map(textOf).join(" ").toLowerCase());
  return [...rows.keys()].filter(
    (row) =>
      words.every((word) => view.searchable[row].includes(word)) &&
      facets.every((select) => textOf(rows[row][select.dataset.column]) === select.value),
  );
}

// Empty cells come last in both directions.
function sortRows(rows) {
  if (table.sortColumn === null) return rows;
  const collator = new Intl.Collator("en", { numeric: true });
  const isNumber = view.grid.columns[table.sortColumn].number;
  const isEmpty = (cell) => textOf(cell) === "" || (isNumber === true && valueOf(cell) === null);
  return rows.sort((first, second) => {
    const [a, b] = [first, second].map((row) => view.grid.rows[row][table.sortColumn]);
    if (isEmpty(a) || isEmpty(b)) return isEmpty(a) - isEmpty(b);
    const byValue = valueOf(a) !== null && valueOf(b) !== null;
    const order = byValue ? valueOf(a) - valueOf(b) : collator.compare(textOf(a), textOf(b));
    return table.descending ? -order : order;
  });
}

function headerElement(column, index) {
  const onclick = () => {
    table.descending = table.sortColumn === index ? !table.descending : Boolean(column.number);
    table.sortColumn = index;
    showRows();
    byId("grid").querySelectorAll("th button")[index].focus();
  };
  const button = element("button", { type: "button", onclick }, column.title);
  const header = element("th", { className: columnClasses(column) }, button);
  if (table.sortColumn === index) header.ariaSort = table.descending ? "descending" : "ascending";
  return header;
}

// Makes the table as wide as its card, so that the last column, the verdict, stays in sight. It shortens long names
// first, then breaks lines, and then leaves out minor columns, the widest first.
function fitColumns() {
  const grid = byId("grid");
  const lines = [...grid.firstChild.rows].filter((line) => line.className !== "detail");
  const headers = [...lines[0].cells];
  const show = (index, isShown) => {
    for (const line of lines) line.cells[index].hidden = !isShown;
    // A cell that spanned hidden columns too would bring them back as empty ones.
    table.shownColumns = headers.filter((header) => !header.hidden).length;
    for (const cell of grid.querySelectorAll(".detail > td")) cell.colSpan = table.shownColumns;
  };
  const fits = () => grid.scrollWidth <= grid.clientWidth;
  for (const index of headers.keys()) show(index, true);
  for (const style of ["roomy", "roomy tight", "tight", "tighter"]) {
    grid.className = `scroll ${style}`;
    if (fits()) return;
  }
  const minor = [...headers.keys()].filter((index) => view.grid.columns[index].minor);
  // A facet, such as the dtype, may be all that tells two rows apart, and a note all that explains a verdict.
  const isVital = (index) => view.grid.columns[index].facet || lines.some((line) => line.cells[index].matches(".prose"));
  const worth = (index) => (isVital(index) ? 0 : -headers[index].offsetWidth);
  for (const index of minor.sort((a, b) => worth(a) - worth(b))) {
    show(index, false);
    if (fits()) return;
  }
}

function showRows() {
  const rows = sortRows(matchingRows());
  const shown = rows.slice(0, table.limit);
  const cut = shown.length < rows.length;
  byId("grid").replaceChildren(tableElement(view.grid.columns.map(headerElement), shown.flatMap(rowElements)));
  byId("shown").textContent = `${rows.length} of ${view.grid.rows.length}${cut ? `, the first ${shown.length} shown` : ""}`;
  byId("more").hidden = !cut;
  fitColumns();
}

function revealRow(row) {
  byId("filter").value = "";
  for (const select of byId("facets").children) select.selectedIndex = 0;
  table.limit = Math.max(table.limit, sortRows(matchingRows()).indexOf(row) + 1);
  table.open.add(row);
  showRows();
  document.querySelector(`tr[data-row="${row}"]`)?.scrollIntoView();
}

function describeRow(row) {
  const firstNumber = view.grid.columns.findIndex((column) => column.number);
  return view.grid.rows[row].slice(0, firstNumber).map(textOf).join("  ").trim();
}

function facetElements(column, index) {
  const values = column.facet ? [...new Set(view.grid.rows.map((cells) => textOf(cells[index])))].sort() : [];
  if (values.length < 2) return [];
  const options = [new Option(`${column.title}: all`), ...values.map((value) => new Option(value, value))];
  const select = element("select", { ariaLabel: column.title, onchange: showRows }, options);
  select.dataset.column = index;
  return [select];
}

function showPlots() {
  for (const chart of charts) chart.destroy();
  const canvases = view.plots.map((plot) => element("canvas", { role: "img", ariaLabel: plot.title }));
  const figure = (plot, index) =>
    element(
      "figure",
      { className: "card" },
      element("figcaption", {}, element("h2", {}, plot.title), paragraph(plot.caption)),
      window.Chart ? element("div", { className: "canvas" }, canvases[index]) : "This convrig was built without Chart.js.",
    );
  byId("plots").replaceChildren(...view.plots.map(figure));
  if (window.Chart) charts = view.plots.map((plot, index) => drawPlot(canvases[index], plot, { describeRow, revealRow }));
}

function tileElement({ label, value, tone }) {
  return element("div", {}, element("dt", {}, label), element("dd", { className: tone }, value));
}

function findingElement({ tone, text, cases, commands }) {
  const list = element("ul", { hidden: cases.length === 0 }, cases.map((one) => element("li", {}, one)));
  return element("li", { className: tone }, paragraph(text), list, commands.map(reproductionElement));
}

function showView(index) {
  view = views[index];
  table = { sortColumn: null, descending: false, limit: ROWS_AT_ONCE, open: new Set() };
  document.title = `${view.title} - convrig`;
  byId("title").textContent = view.title;
  byId("subtitles").replaceChildren(...view.subtitles.map(paragraph));
  byId("tiles").replaceChildren(...view.tiles.map(tileElement));
  byId("findings").replaceChildren(...view.findings.map(findingElement));
  byId("grid-title").textContent = view.gridTitle;
  byId("facets").replaceChildren(...view.grid.columns.flatMap(facetElements));
  showPlots();
  showRows();
}

onresize = fitColumns;
matchMedia("(prefers-color-scheme: dark)").onchange = showPlots;
byId("filter").oninput = showRows;
byId("more").onclick = () => {
  table.limit *= 2;
  showRows();
};
byId("view").append(...views.map(({ subtitles }) => new Option(subtitles.join(" | "))));
byId("view").hidden = views.length < 2;
byId("view").onchange = (event) => showView(event.target.selectedIndex);
showView(0);
