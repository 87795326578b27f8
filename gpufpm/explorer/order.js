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

/** For each row, how many rows have less in this column. */
function ranksOf({ everyRow }, column) {
  const ranks = new Uint32Array(everyRow.length);
  if (column.kind === "sets") {
    const compare = comparer({ column }),
      rows = everyRow.slice().sort(compare);
    for (let at = 1; at < rows.length; at++) {
      ranks[rows[at]] = compare(rows[at - 1], rows[at]) ? at : ranks[rows[at - 1]];
    }
    return ranks;
  }
  // Without a function that compares, a browser sorts several times faster.
  const sorted = column.values.slice().sort();
  for (let row = 0; row < ranks.length; row++) {
    const value = column.values[row];
    let low = 0;
    for (let high = sorted.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (sorted[middle] < value) low = middle + 1;
      else high = middle;
    }
    ranks[row] = low;
  }
  return ranks;
}

/** A counting sort by each key, the last one first. Rows that tie keep their order. */
function sortedRows(data, order) {
  const last = data.rows;
  return order.reduceRight((rows, { column, descending }) => {
    const ranks = (column.ranks ??= ranksOf(data, column));
    const keys = new Uint32Array(last),
      places = new Uint32Array(last + 2);
    for (let row = 0; row < last; row++) {
      const isUndefined = column.isNumeric && Number.isNaN(column.values[row]);
      keys[row] = isUndefined ? last : descending ? last - 1 - ranks[row] : ranks[row];
      places[keys[row] + 1]++;
    }
    for (let key = 1; key <= last; key++) places[key] += places[key - 1];
    const sorted = new Uint32Array(last);
    for (let at = 0; at < last; at++) sorted[places[keys[rows[at]]]++] = rows[at];
    return sorted;
  }, data.everyRow);
}

/** Some `rows`, as they stand among all in `ordered`. */
function inOrder(rows, ordered) {
  if (rows.length === ordered.length) return ordered;
  const isKept = new Uint8Array(ordered.length);
  for (let at = 0; at < rows.length; at++) isKept[rows[at]] = 1;
  return those(ordered, (row) => isKept[row]);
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
