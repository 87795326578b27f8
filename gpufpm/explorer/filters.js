// The search boxes and the ranges. Each filter has `narrow(rows)`, which keeps their order.

const SUGGESTIONS = 20;

/** Keeps the rows with a label that holds the text in any case, or that is the text in quotes. */
class Search {
  constructor(data, columns, id, caption) {
    this.columns = columns;
    this.labels = data.labels;
    this.folded = data.folded ??= data.labels.map((label) => Search.fold(`"${label}"`));
    const placeholder = id === "search" ? 'part of a name, or "a whole name"' : "";
    this.input = element("input", { id, placeholder, type: "search", autocomplete: "off" });
    this.suggestions = element("datalist", { id: `${id}-suggestions` });
    this.input.setAttribute("list", this.suggestions.id);
    this.element = element("label", {}, element("span", {}, caption), this.input, this.suggestions);
  }

  static fold(text) {
    return text.normalize("NFKC").toLowerCase();
  }

  /** Search for exactly this label, or stop doing so. */
  toggle(code) {
    const exact = `"${this.labels[code]}"`;
    this.input.value = this.input.value === exact ? "" : exact;
  }

  matchingLabels(text) {
    const exact = this.labels.map((label) => `"${label}"` === text);
    if (exact.includes(true)) return exact;
    const folded = Search.fold(text); // its quotes match the ends of a label
    return this.folded.map((label) => label.includes(folded));
  }

  narrow(rows) {
    const text = this.input.value.trim();
    const matches = text ? this.matchingLabels(text) : [];
    const offered = this.labels.filter((_, code) => matches[code]).slice(0, SUGGESTIONS);
    this.suggestions.replaceChildren(
      ...offered.map((label) => element("option", { value: `"${label}"` })),
    );
    if (!text) return rows;
    return those(rows, (row) => {
      for (const { offsets, codes } of this.columns) {
        for (let at = offsets[row]; at < offsets[row + 1]; at++)
          if (matches[codes[at]]) return true;
      }
      return false;
    });
  }
}

/** Keeps the rows whose number lies between two bounds, both included. */
class Range {
  constructor(data, column) {
    this.column = column;
    const heading = headingOf(column);
    this.inputs = extent(column.values, data.everyRow).map((bound, side) => {
      const placeholder = Math.abs(bound) >= 1000 ? String(Math.round(bound)) : brief(bound);
      const input = element("input", { id: `${["min", "max"][side]}-${column.name}`, placeholder });
      input.setAttribute("aria-label", `${["Least", "Greatest"][side]} ${heading}`);
      return input;
    });
    const legend = element("legend", { title: column.meaning }, heading);
    this.element = element("fieldset", {}, legend, this.inputs[0], "–", this.inputs[1]);
  }

  get isSet() {
    return this.inputs.some((input) => input.value.trim());
  }

  set(...bounds) {
    this.inputs.forEach((input, side) => (input.value = bounds[side]));
  }

  /** Takes 0.5, 0,5 and 50%, and 1,000 for a count. What is no number is marked, and ignored. */
  bound(input, otherwise) {
    const text = input.value
      .replaceAll(" ", "")
      .replaceAll(",", this.column.kind === "counts" ? "" : ".");
    const number = text ? Number(text.replace(/%$/, "e-2")) : otherwise;
    input.setCustomValidity(isNaN(number) ? "This is not a number." : "");
    return isNaN(number) ? otherwise : number;
  }

  narrow(rows) {
    const low = this.bound(this.inputs[0], -Infinity),
      high = this.bound(this.inputs[1], Infinity);
    const values = this.column.values;
    if (low === -Infinity && high === Infinity) return rows;
    return those(rows, (row) => values[row] >= low && values[row] <= high);
  }
}

class Filters {
  constructor(data) {
    const sets = data.columns.filter((column) => column.kind === "sets");
    this.searches = new Map([["any", new Search(data, sets, "search", "Item")]]);
    for (const column of sets.length > 1 ? sets : []) {
      const caption = `Item under “${headingOf(column)}”`;
      this.searches.set(column.name, new Search(data, [column], `search-${column.name}`, caption));
    }
    const numeric = data.columns.filter((column) => column.isNumeric);
    this.ranges = new Map(numeric.map((column) => [column.name, new Range(data, column)]));
    byId("searches").append(...[...this.searches.values()].map((search) => search.element));
    byId("ranges").append(...[...this.ranges.values()].map((range) => range.element));
    this.inputs = [...document.querySelectorAll("#searches input, #ranges input")];
  }

  get areSet() {
    return this.inputs.some((input) => input.value);
  }

  clear() {
    for (const input of this.inputs) input.value = "";
  }

  /** A range that is set stays in sight, or it would drop rows unseen. */
  show(columns) {
    for (const range of this.ranges.values()) {
      range.element.hidden = !columns.includes(range.column) && !range.isSet;
    }
  }

  narrow(rows) {
    const filters = [...this.ranges.values(), ...this.searches.values()];
    return filters.reduce((kept, filter) => filter.narrow(kept), rows);
  }
}
