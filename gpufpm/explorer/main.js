// Ties the parts together: an order and the filters give the rows, of which one is selected.

const FURTHER_MEASURES = [
  "antecedent_count",
  "consequent_count",
  "leverage",
  "conviction",
  "zhangs_metric",
  "jaccard",
  "certainty",
  "kulczynski",
];
const MOST_GROUPS_SHOWN = 4;

const data = await unpack(byId("data").textContent);
const noun = data.column("antecedent") ? "rule" : "itemset";
const ofGroups = data.own.filter((column) => /^(count|support)_/.test(column.name));
const further = data.own.filter((column) =>
  ofGroups.includes(column)
    ? column.name.startsWith("count") || ofGroups.length > 2 * MOST_GROUPS_SHOWN
    : FURTHER_MEASURES.includes(column.name),
);
let order = firstOrder(data),
  ordered = sortedRows(data, order),
  rows = ordered,
  position = 0;

const filters = new Filters(data);
const table = new Table(data, { select, sort });
const charts =
  noun !== "rule"
    ? []
    : [
        new Scatter(data, {
          select,
          limit(bounds) {
            for (const [name, range] of Object.entries(bounds))
              filters.ranges.get(name).set(...range);
            refilter();
          },
        }),
        new Graph(data, {
          choose(side, code) {
            filters.searches.get(side).toggle(code);
            refilter();
          },
        }),
      ];

function select(chosen) {
  position = chosen;
  table.show(rows, position, order);
  for (const chart of charts) chart.mark(rows[position]);
  const nothing = data.rows ? `No ${noun} passes these filters.` : `There are no ${noun}s.`;
  byId("sentence").replaceChildren(...(rows.length ? sentenceOf(data, rows[position]) : [nothing]));
}

function redraw(chosen) {
  for (const chart of charts) chart.show(rows);
  select(chosen);
}

function refilter() {
  rows = filters.narrow(ordered);
  redraw(0); // first, since the scatter plot asks for its size, which lays out what has changed
  const some = rows.length < data.rows ? `${whole(rows.length)} of ` : "";
  byId("title").textContent = some + counted(data.rows, noun);
  setEnabled(byId("clear"), filters.areSet);
}

/** The first click puts the best first: the highest number, but the lowest p-value. */
function sort(column) {
  const bestIsHighest = column.isNumeric && !column.lowIsBest;
  order = { column, descending: column === order.column ? !order.descending : bestIsHighest };
  ordered = sortedRows(data, order);
  refilter();
}

function showColumns() {
  const isShown = (column) =>
    byId("all-columns").checked || column === order.column || !further.includes(column);
  filters.show(data.columns.filter(isShown));
  table.showColumns(data.columns.filter(isShown));
}

function download() {
  const href = URL.createObjectURL(csvOf(data, rows));
  element("a", { href, download: `${noun}s.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function describe() {
  document.title = `${counted(data.rows, noun)} · gpufpm`;
  byId("summary").textContent = `from ${counted(data.facts.Baskets, "basket")}`;
  const meanings = data.columns
    .filter((column) => column.meaning)
    .map((column) => [headingOf(column), column.meaning]);
  for (const [name, value] of [...Object.entries(data.facts), ...meanings]) {
    byId("about").append(
      element("dt", {}, name),
      element("dd", {}, typeof value === "number" ? whole(value) : value),
    );
  }
}

byId("searches").oninput = byId("ranges").oninput = refilter;
byId("download").onclick = download;
byId("clear").onclick = () => {
  filters.clear();
  refilter();
};
byId("all-columns").onchange = () => {
  showColumns();
  select(position);
};
document.body.className = `${noun}s`;
byId("charts").hidden = !charts.length;
byId("more").style.visibility = further.length ? "" : "hidden";
byId("waiting").remove();
document.querySelector("main").hidden = false;
describe();
showColumns();
refilter();
addEventListener("resize", () => redraw(position));
matchMedia("(prefers-color-scheme: dark)").onchange = () => redraw(position);
