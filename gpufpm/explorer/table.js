// The table: the page of rows that holds the selected one.

const PAGE_ROWS = 25;

class Table {
  /** `select` takes a position among the rows that are listed, and `sort` takes a column. */
  constructor(data, { select, sort }) {
    Object.assign(this, { data, sort });
    const numeric = data.columns.filter((column) => column.isNumeric);
    this.writers = new Map(numeric.map((column) => [column, numberWriter(data, column)]));
    const go = (position) => select(Math.max(0, Math.min(position, this.rows.length - 1)));
    byId("previous").onclick = () => this.first > 0 && go(this.first - PAGE_ROWS);
    byId("next").onclick = () => this.hasNext && go(this.first + PAGE_ROWS);
    byId("rows").onclick = ({ target }) => {
      const line = target.closest("tr");
      if (line) go(this.first + line.sectionRowIndex);
    };
    byId("rows").onkeydown = (event) => {
      const step = {
        ArrowDown: 1,
        ArrowUp: -1,
        PageDown: PAGE_ROWS,
        PageUp: -PAGE_ROWS,
        End: Infinity,
        Home: -Infinity,
      }[event.key];
      if (!step) return;
      event.preventDefault();
      go(this.position + step);
      this.selectedLine.focus();
    };
  }

  get hasNext() {
    return this.first + PAGE_ROWS < this.rows.length;
  }

  get selectedLine() {
    return byId("rows").rows[this.position - this.first];
  }

  showColumns(columns) {
    this.columns = columns;
    this.rows = undefined;
    byId("headings").replaceChildren(
      ...columns.map((column) => {
        const button = element(
          "button",
          { title: column.meaning, onclick: () => this.sort(column) },
          headingOf(column),
        );
        return element("th", { className: column.kind, scope: "col" }, button);
      }),
    );
  }

  show(rows, position, order) {
    const first = position - (position % PAGE_ROWS);
    const isNewPage = rows !== this.rows || first !== this.first;
    Object.assign(this, { rows, position, first });
    const page = rows.subarray(first, first + PAGE_ROWS);
    if (isNewPage) byId("rows").replaceChildren(...Array.from(page, (row) => this.line(row)));
    for (const line of byId("rows").rows) {
      line.setAttribute("aria-selected", line === this.selectedLine);
      line.tabIndex = line === this.selectedLine ? 0 : -1; // Tab passes the table in one stop
    }
    this.columns.forEach((column, place) => {
      const direction = order.descending ? "descending" : "ascending";
      byId("headings").cells[place].ariaSort = column === order.column ? direction : null;
    });
    const span = `${whole(first + 1)}–${whole(first + page.length)} of ${whole(rows.length)}`;
    byId("position").textContent = rows.length ? span : "";
    setEnabled(byId("previous"), first > 0);
    setEnabled(byId("next"), this.hasNext);
  }

  line(row) {
    const cell = (column) => {
      const made = element("td", { className: column.kind }, ...this.content(column, row));
      made.dataset.heading = headingOf(column); // a phone shows it in the cell
      return made;
    };
    return element("tr", {}, ...this.columns.map(cell));
  }

  content(column, row) {
    if (column.kind === "sets")
      return Array.from(codesOf(column, row), (code) => labelElement(this.data.labels[code]));
    const value = column.values[row];
    return [column.isNumeric ? this.writers.get(column)(value) : labelElement(column.texts[value])];
  }
}
