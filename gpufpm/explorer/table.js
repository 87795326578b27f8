// The table: the page of rows that holds the selected one.

const PAGE_ROWS = 25;
const STEPS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: PAGE_ROWS,
  PageUp: -PAGE_ROWS,
  End: Infinity,
  Home: -Infinity,
};

class Table {
  /** `select` takes a row, and `sort` takes a column. */
  constructor(data, { select, sort }) {
    Object.assign(this, { data, sort });
    const numeric = data.columns.filter((column) => column.isNumeric);
    this.writers = new Map(numeric.map((column) => [column, numberWriter(data, column)]));
    const go = (position) => {
      select(this.rows[Math.max(0, Math.min(position, this.rows.length - 1))]);
    };
    const turn = (pages) => {
      go(this.first + pages * PAGE_ROWS);
      // Where the whole page scrolls, the buttons lie far below the first row.
      const room = byId("listing").getBoundingClientRect().top - byId("sentence").offsetHeight;
      if (room < 0) scrollBy(0, room);
    };
    byId("previous").onclick = () => this.first > 0 && turn(-1);
    byId("next").onclick = () => this.hasNext && turn(1);
    byId("rows").onclick = ({ target }) => {
      const line = target.closest("tr");
      if (line) go(this.first + line.sectionRowIndex);
    };
    byId("rows").onkeydown = (event) => {
      if (!STEPS[event.key]) return;
      event.preventDefault();
      go(this.position + STEPS[event.key]);
      this.selectedLine.focus();
    };
  }

  get hasNext() {
    return this.first + PAGE_ROWS < this.rows.length;
  }

  get selectedLine() {
    return byId("rows").rows[this.position - this.first];
  }

  show(rows, position, columns, order) {
    const first = position - (position % PAGE_ROWS);
    const areNew = String(columns.map(({ key }) => key)) !== String(this.keys);
    const isNewPage = areNew || rows !== this.rows || first !== this.first;
    Object.assign(this, { rows, position, first, columns, keys: columns.map(({ key }) => key) });
    const page = rows.subarray(first, first + PAGE_ROWS);
    if (areNew) byId("headings").replaceChildren(...columns.map((column) => this.heading(column)));
    if (isNewPage) byId("rows").replaceChildren(...Array.from(page, (row) => this.line(row)));
    for (const line of byId("rows").rows) {
      line.setAttribute("aria-selected", line === this.selectedLine);
      line.tabIndex = line === this.selectedLine ? 0 : -1; // Tab passes the table in one stop
    }
    this.showOrder(order);
    const span = `${whole(first + 1)}–${whole(first + page.length)}`;
    byId("position").textContent = rows.length ? span : "";
    setEnabled(byId("previous"), first > 0);
    setEnabled(byId("next"), this.hasNext);
    this.reveal();
  }

  /** Scrolls the table alone: the page must not move under a finger that is on a chart. */
  reveal() {
    if (!this.selectedLine) return;
    const scroller = byId("scroller"),
      { offsetTop, offsetHeight } = this.selectedLine;
    const highest = offsetTop - byId("headings").offsetHeight,
      lowest = offsetTop + offsetHeight - scroller.clientHeight;
    scroller.scrollTop = Math.min(highest, Math.max(lowest, scroller.scrollTop));
  }

  showOrder(order) {
    this.columns.forEach((column, place) => {
      const cell = byId("headings").cells[place],
        key = order.find((key) => key.column === column);
      const direction = key?.descending ? "descending" : "ascending";
      cell.ariaSort = key === order[0] ? direction : null;
      cell.dataset.arrow = !key ? "" : direction;
    });
  }

  heading(column) {
    const onclick = () => this.sort(column);
    const button = element("button", { title: column.meaning, onclick }, column.heading);
    return element("th", { className: column.kind, scope: "col" }, button);
  }

  line(row) {
    const cell = (column) => {
      const made = element("td", { className: column.kind }, ...this.content(column, row));
      made.dataset.heading = column.heading; // a phone shows it in the cell
      return made;
    };
    return element("tr", {}, ...this.columns.map(cell));
  }

  content(column, row) {
    if (column.kind === "sets") {
      const labels = (codes) => codes.map((code) => labelElement(this.data.labels[code]));
      return eventsOf(column, row).flatMap((codes, at) => [at ? "→ " : "", ...labels(codes)]);
    }
    const value = column.values[row];
    return [column.isNumeric ? this.writers.get(column)(value) : labelElement(column.texts[value])];
  }
}
