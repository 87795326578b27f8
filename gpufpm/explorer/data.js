// The table that files/html.py packed: its columns, its orders, and its rows as CSV.
//
// A column of sets has `offsets` and `codes`, which index `labels`. Any other has `values`:
// numbers, or indices into its `texts`.

async function inflated(base64, Type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

async function unpack(json) {
  const { arrays, ...data } = JSON.parse(json);
  for (const column of data.columns) {
    column.isNumeric = column.kind === "numbers" || column.kind === "counts";
    if (column.kind === "sets") {
      column.offsets = await inflated(arrays.shift(), Uint32Array);
      column.codes = await inflated(arrays.shift(), Uint32Array);
    } else {
      column.values = await inflated(arrays.shift(), column.isNumeric ? Float64Array : Uint32Array);
    }
  }
  // A column that a user added may have any name, and means nothing to the page.
  data.own = data.columns.filter((column) => !column.isAdded);
  data.column = (name) => data.own.find((column) => column.name === name);
  data.everyRow = new Uint32Array(data.rows).map((_, row) => row);
  return data;
}

const codesOf = (column, row) =>
  column.codes.subarray(column.offsets[row], column.offsets[row + 1]);

/** `numbers.filter(test)`, which browsers run several times slower on a typed array. */
function those(numbers, test) {
  const kept = new numbers.constructor(numbers.length);
  let count = 0;
  for (let at = 0; at < numbers.length; at++) if (test(numbers[at])) kept[count++] = numbers[at];
  return kept.subarray(0, count);
}

/** The least and the greatest finite value in these rows. */
function extent(values, rows) {
  let low = Infinity,
    high = -Infinity;
  for (let at = 0; at < rows.length; at++) {
    const value = values[rows[at]];
    if (value < low && value > -Infinity) low = value;
    if (value > high && value < Infinity) high = value;
  }
  return low <= high ? [low, high] : [0, 1];
}

/** Compares rows by a column. Undefined numbers come last in either direction. */
function comparer({ kind, values, offsets, codes }, descending) {
  const sign = descending ? -1 : 1;
  if (kind !== "sets") {
    return (a, b) => sign * (values[a] - values[b]) || isNaN(values[a]) - isNaN(values[b]);
  }
  return (a, b) => {
    let left = offsets[a],
      right = offsets[b];
    for (; left < offsets[a + 1] && right < offsets[b + 1]; left++, right++) {
      if (codes[left] !== codes[right]) return sign * (codes[left] - codes[right]);
    }
    return sign * (offsets[a + 1] - left - (offsets[b + 1] - right));
  };
}

const sortedRows = (data, { column, descending }) =>
  data.everyRow.slice().sort(comparer(column, descending));

/** The order that the rows came in, if a column has it; otherwise the strongest first. */
function firstOrder(data) {
  const numeric = data.columns.filter((column) => column.isNumeric);
  const usual = data.column("lift") ?? data.column("difference") ?? numeric[0];
  for (const descending of [true, false]) {
    for (const column of [usual, ...numeric]) {
      const compare = comparer(column, descending);
      const varies = data.rows > 1 && compare(0, data.rows - 1) < 0;
      if (varies && data.everyRow.every((row) => !row || compare(row - 1, row) <= 0)) {
        return { column, descending };
      }
    }
  }
  return { column: usual, descending: true };
}

/** A set is a JSON array, whose bracket keeps a spreadsheet from taking a label for a formula. */
function csvOf(data, rows) {
  const cell = (column, row) => {
    if (column.kind === "sets") {
      const labels = Array.from(codesOf(column, row), (code) => data.jsonLabels[code]);
      return `"[${labels.join().replaceAll('"', '""')}]"`;
    }
    const value = column.values[row];
    if (column.kind === "texts") return column.csvTexts[value];
    return isNaN(value) ? "" : String(value).replace("Infinity", "inf");
  };
  const [firstFacts, laterFacts] = data.csvFacts;
  const line = (row, at) =>
    `${data.columns.map((column) => cell(column, row))},${at ? laterFacts : firstFacts}\n`;
  // Excel reads UTF-8 only after a byte order mark.
  return new Blob([`\ufeff${data.csvHeader}\n`, Array.from(rows, line).join("")], {
    type: "text/csv",
  });
}
