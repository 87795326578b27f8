// The order of the rows: a list of `{ column, descending }`, of which later ones break ties.

const MOST_SORT_KEYS = 3;

const bestIsHighest = (column) => column.isNumeric && !column.isPValue;

/** Compares rows by a column. Undefined numbers come last in either direction. */
function comparer({ column: { kind, values, starts, stops, codes }, descending }) {
  const sign = descending ? -1 : 1;
  if (kind !== "sets") {
    return (a, b) => sign * (values[a] - values[b]) || isNaN(values[a]) - isNaN(values[b]);
  }
  return (a, b) => {
    let left = starts[a],
      right = starts[b];
    for (; left < stops[a] && right < stops[b]; left++, right++) {
      if (codes[left] !== codes[right]) return sign * (codes[left] - codes[right]);
    }
    return sign * (stops[a] - left - (stops[b] - right));
  };
}

function sortedRows(data, order) {
  const compare = order
    .map(comparer)
    .reduceRight((later, first) => (a, b) => first(a, b) || later(a, b));
  return data.everyRow.slice().sort(compare);
}

/** The order in which someone put the rows, if a column has it; otherwise the strongest first. */
function firstOrder(data) {
  const keys = [data.rankedBy, "adjusted_lift", "lift", "difference", "count"];
  const numeric = data.columns.filter((column) => column.isNumeric);
  const shown = numeric.filter((column) => data.chosen.includes(column));
  const usual = keys.map(data.column).find((column) => shown.includes(column));
  const best = (column) => ({ column, descending: bestIsHighest(column) });
  const worst = (column) => ({ column, descending: !bestIsHighest(column) });
  const strongest = best(usual ?? shown[0] ?? numeric[0]);
  // A search that goes from the rarest item up gives an order that nobody chose.
  const possible = data.isOrdered ? [...numeric.map(best), ...shown.map(worst)] : shown.map(best);
  const holds = (order) => {
    const compare = comparer(order);
    const varies = data.rows > 1 && compare(0, data.rows - 1) < 0;
    return varies && data.everyRow.every((row) => !row || compare(row - 1, row) <= 0);
  };
  return [strongest, ...possible].find(holds) ?? strongest;
}

/** From the texts of the view. Those that name no column are left out. */
function orderOf(data, texts) {
  const order = texts
    .map((text) => ({ column: data.column(text.replace(/^-/, "")), descending: text[0] === "-" }))
    .filter(({ column }) => column);
  return order.length ? order : [(data.firstOrder ??= firstOrder(data))];
}

/** The texts for the view after a click on a heading. The first click puts the best first. */
function orderAfter(order, column) {
  const descending = column === order[0].column ? !order[0].descending : bestIsHighest(column);
  return [{ column, descending }, ...order.filter((key) => key.column !== column)]
    .slice(0, MOST_SORT_KEYS)
    .map((key) => (key.descending ? "-" : "") + key.column.key);
}
