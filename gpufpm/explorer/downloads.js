// The listed rows as CSV: for a spreadsheet, or for gpufpm to load again.

const inQuotes = (text) => `"${text.replaceAll('"', '""')}"`;
const numberCell = (number) => (isNaN(number) ? "" : String(number).replace("Infinity", "inf"));

// A spreadsheet evaluates text that opens with such a sign, and changes 007, 1-2 and 3e5.
const FORMULA = /^\s*[=+\-@＝＋－＠]|^'/;
const NUMBER_OR_DATE = /^(0\d+|\d{12,}|\d+[-/:e][-+/:\d]+)$/i;
// Where the comma is the decimal mark, it parts cells at semicolons, even within these quotes.
const FORMULA_AFTER_SEMICOLON = /;(?=[\s"]*[=+\-@＝＋－＠])/g;

function textCell(text) {
  const mark = FORMULA.test(text) || NUMBER_OR_DATE.test(text) ? "'" : "";
  return inQuotes(mark + text.replace(FORMULA_AFTER_SEMICOLON, ";'"));
}

/** The columns that are shown, with a set as plain text. */
function tableCsv(data, rows, columns) {
  const labels = data.labels.map((label) => (/, | → /.test(label) ? `"${label}"` : label));
  const spelled = (codes) => codes.map((code) => labels[code]).join(", ");
  const cell = (column, row) => {
    if (column.kind === "sets") return textCell(eventsOf(column, row).map(spelled).join(" → "));
    const value = column.values[row];
    return column.isNumeric ? numberCell(value) : textCell(column.texts[value]);
  };
  const line = (row) => columns.map((column) => cell(column, row)).join();
  return [columns.map((column) => textCell(column.heading)).join()].concat(Array.from(rows, line));
}

/** The format of files/csv.py, in which a set is a JSON array. */
function loadableCsv(data, rows) {
  const array = (codes) => `[${codes.map((code) => data.jsonLabels[code])}]`;
  const cell = (column, row) => {
    if (column.kind === "sets") {
      const events = eventsOf(column, row).map(array);
      return inQuotes(column.hasEvents ? `[${events}]` : events[0]);
    }
    const value = column.values[row];
    return column.isNumeric ? numberCell(value) : column.csvTexts[value];
  };
  const [firstFacts, laterFacts] = data.csvFacts;
  const line = (row, at) =>
    `${data.stored.map((column) => cell(column, row))},${at ? laterFacts : firstFacts}`;
  return [data.csvHeader].concat(Array.from(rows, line));
}

function download(name, lines) {
  // Excel reads UTF-8 only after a byte order mark.
  const file = new Blob(["\ufeff", lines.join("\n"), "\n"], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
