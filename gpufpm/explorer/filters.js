// The filters. Each has `narrow(rows)` and `show()`, which both follow the view.

const ENDS = ["min", "max"];

/** Keeps the rows whose number lies between two bounds. */
class Range {
  constructor(data, view, column) {
    Object.assign(this, { view, column, keys: ENDS.map((end) => `${end}.${column.key}`) });
    this.write = numberWriter(data, column);
    const ends = extent(column.values, data.everyRow);
    column.isInThousands = ends[1] >= 1000;
    this.inputs = ends.map((end, side) => {
      const input = element("input", { id: `${ENDS[side]}-${column.key}`, autocomplete: "off" });
      input.placeholder = column.isShare && end > 0.999 && end < 1 ? this.write(end) : brief(end);
      input.setAttribute("aria-label", `${["Least", "Greatest"][side]} ${column.heading}`);
      input.oninput = () => view.change({ [this.keys[side]]: input.value }, this.keys[side]);
      return input;
    });
    const legend = element("legend", { title: column.meaning }, column.heading);
    const boxes = element("div", {}, this.inputs[0], "–", this.inputs[1]);
    this.message = element("output", { id: `message-${column.key}` });
    this.element = element("fieldset", {}, legend, boxes, this.message);
  }

  get isSet() {
    return this.keys.some((key) => this.view.get(key));
  }

  bound(text, side) {
    return boundOf(text, ENDS[side], this.column, this.write);
  }

  get bounds() {
    return this.keys.map((key, side) => this.bound(this.view.get(key), side));
  }

  get limits() {
    const [first, second] = this.bounds;
    return [Math.max(first.low, second.low), Math.min(first.high, second.high)];
  }

  /** The changes to the view that keep only what also lies between these numbers. */
  within(numbers) {
    const { bounds, limits } = this;
    const changes = ["low", "high"].map((end, side) => {
      const text = isFinite(numbers[side]) ? String(Number(numbers[side].toPrecision(4))) : "";
      const wanted = this.bound(text, side)[end];
      if (side ? wanted < limits[side] : wanted > limits[side]) return [this.keys[side], text];
      // With a sign such as <, the text that sets this end may stand in the other box.
      const setter = bounds[side][end] === limits[side] ? side : 1 - side;
      return [this.keys[side], isFinite(limits[side]) ? this.view.get(this.keys[setter]) : ""];
    });
    return Object.fromEntries(changes);
  }

  narrow(rows) {
    const [low, high] = this.limits,
      { values } = this.column;
    if (low === -Infinity && high === Infinity) return rows;
    return those(rows, (row) => values[row] >= low && values[row] <= high);
  }

  show() {
    const { bounds, limits } = this;
    this.inputs.forEach((input, side) => {
      setText(input, this.view.get(this.keys[side]));
      input.ariaInvalid = bounds[side].problem ? "true" : null;
    });
    const problems = bounds.map(({ problem }) => problem && `${problem} It is ignored.`);
    if (limits[0] > limits[1]) problems.push("The least is above the greatest.");
    const remarks = bounds.map(({ remark }) => remark);
    this.message.textContent = [...problems, ...remarks].filter(Boolean).join(" ");
    this.message.className = problems.some(Boolean) ? "problem" : "faint";
    this.element.classList.toggle("set", this.isSet);
  }
}

/** Keeps the rows of a comparison in which one group leads. */
class Leader {
  constructor(data, view) {
    Object.assign(this, { view, column: data.column("leader") });
    const options = data.groups.map(([name, size]) =>
      element("option", { value: name }, size ? `${name} (${counted(size, "basket")})` : name),
    );
    const any = element("option", { value: "" }, "any group");
    this.select = element("select", { id: "group" }, any, ...options);
    this.select.onchange = () => view.change({ group: this.select.value });
    const label = element("label", { htmlFor: "group" }, this.column.heading);
    this.element = element("div", { className: "set" }, label, this.select);
  }

  narrow(rows) {
    const { values, texts } = this.column,
      group = this.view.get("group"),
      wanted = texts.indexOf(group);
    return group ? those(rows, (row) => values[row] === wanted) : rows;
  }

  show() {
    this.select.value = this.view.get("group");
  }
}

class Filters {
  constructor(data, view) {
    this.searches = new Map([["any", new Search(data, view, "any", data.sets, "Item")]]);
    for (const side of data.sides) {
      const caption = side.opens ? `${side.heading} item` : `Item under “${side.heading}”`;
      this.searches.set(side.key, new Search(data, view, side.key, [side], caption));
    }
    const numeric = [...data.columns.filter((column) => column.isNumeric), data.length];
    this.ranges = new Map(numeric.map((column) => [column.key, new Range(data, view, column)]));
    const choices = [
      ...this.searches.values(),
      ...(data.groups[0] ? [new Leader(data, view)] : []),
    ];
    byId("searches").append(...choices.map((choice) => choice.element));
    byId("ranges").append(...[...this.ranges.values()].map((range) => range.element));
    this.all = [...this.ranges.values(), ...choices];
    this.length = data.length;
    byId("filters").addEventListener("focusout", () => view.endStep());
    byId("unfold").onclick = () => {
      const isOpen = byId("filters").classList.toggle("unfolded");
      byId("unfold").textContent = isOpen ? "Fewer filters" : "More filters";
    };
  }

  narrow(rows) {
    return this.all.reduce((kept, filter) => filter.narrow(kept), rows);
  }

  /** A range that is set stays in sight, or it would drop rows unseen. */
  show(columns) {
    for (const filter of this.all) filter.show();
    for (const { element, column, isSet } of this.ranges.values()) {
      const isWanted = columns.includes(column) || column === this.length;
      element.hidden = !isWanted && !isSet && !element.contains(document.activeElement);
    }
  }
}
