// Ties the parts together. Every control changes the view, and `draw` alone changes the page.

const data = await unpack(byId("data").textContent);
const view = new View(draw);
const filters = new Filters(data, view);

const order = () => orderOf(data, view.all("sort"));
const ordered = remembered(() => sortedRows(data, order()));
// Filters and charts go through the rows as they are stored, which is far faster than in an order.
const filtered = remembered(() => filters.narrow(data.everyRow));
const keptRows = () => filtered(JSON.stringify(view.filters));
const arranged = remembered(inOrder);
const listedRows = () => arranged(keptRows(), ordered(JSON.stringify(view.all("sort"))));

/** A column by which the rows are sorted is shown, or their order would be a riddle. */
function shownColumns() {
  if (view.get("all")) return data.columns;
  const [{ column }] = order();
  return data.chosen.includes(column) || data.areNamed ? data.chosen : [...data.chosen, column];
}

const select = (row) => view.change({ row: String(row) }, "select");
const sort = (column) => view.change({ sort: orderAfter(order(), column) });
const limit = (bounds) => {
  const changes = Object.entries(bounds).map(([key, ends]) => filters.ranges.get(key).within(ends));
  view.change(Object.assign({}, ...changes));
};
const choose = (side, label) => view.change(filters.searches.get(side.key).adding([quoted(label)]));

const table = new Table(data, { select, sort });
const charts = data.sides[0]
  ? [new Scatter(data, { select, limit }), new Graph(data, { choose })]
  : [];

// The charts do not depend on the order, so only other filters or another size draw them again.
const drawCharts = remembered((rows) => charts.forEach((chart) => chart.show(rows)));
const dark = matchMedia("(prefers-color-scheme: dark)");

function draw() {
  const rows = listedRows(),
    columns = shownColumns();
  const position = view.get("row") ? Math.max(rows.indexOf(Number(view.get("row"))), 0) : 0;
  filters.show(columns);
  const some = rows.length < data.rows ? `${whole(rows.length)} of ` : "";
  byId("tally").textContent = some + counted(data.rows, data.noun);
  byId("all-columns").checked = Boolean(view.get("all"));
  setEnabled(byId("clear"), view.filters.length > 0);
  const nothing = data.rows
    ? `No ${data.noun} passes these filters. ${data.caveat}`
    : `There are no ${data.noun}s. ${data.caveat}`;
  byId("sentence").replaceChildren(...(rows.length ? sentenceOf(data, rows[position]) : [nothing]));
  table.show(rows, position, columns, order());
  const { clientWidth, clientHeight } = byId("plot");
  drawCharts(keptRows(), clientWidth, clientHeight, devicePixelRatio, dark.matches);
  for (const chart of charts) chart.mark(rows[position]);
}

function describe() {
  const kind =
    { Rules: "Association rules", Comparison: "Groups compared" }[data.kind] ?? data.kind;
  document.title = byId("title").textContent = data.title || kind;
  byId("note").textContent = data.note.join("\n");
  byId("summary").textContent = data.summary;
  const meanings = data.columns.map((column) => [column.heading, column.meaning]);
  for (const [list, entries] of Object.entries({ facts: data.facts, meanings })) {
    for (const [name, value] of entries.filter(([, value]) => value !== "")) {
      const text = typeof value === "number" ? whole(value) : value;
      byId(list).append(element("dt", {}, name), element("dd", {}, text));
    }
  }
}

byId("clear").onclick = () =>
  view.change(Object.fromEntries(view.filters.map(([key]) => [key, ""])));
byId("all-columns").onchange = ({ target }) => view.change({ all: target.checked ? "1" : "" });
byId("download-table").onclick = () =>
  download(`${data.noun}s-table.csv`, tableCsv(data, listedRows(), shownColumns()));
byId("download-data").onclick = () =>
  download(`${data.noun}s.csv`, loadableCsv(data, listedRows()));
byId("open-about").onclick = byId("summary").onclick = () => byId("about").showModal();
byId("close-about").onclick = () => byId("about").close();

document.body.className = `${data.noun}s`;
byId("charts").hidden = !charts.length;
byId("more").hidden = data.areNamed || data.chosen.length === data.columns.length;
byId("waiting").remove();
document.querySelector("main").hidden = false;
describe();
draw();
dark.onchange = onresize = draw;
