// The items that are in most rules: antecedents on the left, consequents on the right.
// A line's width is the number of rules that lead from the one to the other.

const GRAPH_ITEMS = 12; // on each side

/** How many of these rows hold each label on this side. */
function tally({ offsets, codes }, rows, labels) {
  const rules = new Uint32Array(labels);
  for (let position = 0; position < rows.length; position++) {
    const row = rows[position];
    for (let at = offsets[row]; at < offsets[row + 1]; at++) rules[codes[at]]++;
  }
  return rules;
}

function commonest(rules) {
  const codes = [];
  for (let code = 0; code < rules.length; code++) if (rules[code]) codes.push(code);
  return codes.sort((a, b) => rules[b] - rules[a]).slice(0, GRAPH_ITEMS);
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

class Graph {
  /** `choose` takes the name of a side and the code of a label. */
  constructor(data, { choose }) {
    Object.assign(this, { data, choose });
    this.sides = [data.column("antecedent"), data.column("consequent")];
    byId("links").setAttribute("viewBox", "0 0 1 1");
  }

  show(rows) {
    const tallies = this.sides.map((side) => tally(side, rows, this.data.labels.length));
    const between = this.rulesBetween(rows, commonest(tallies[0]));
    const reached = new Uint32Array(this.data.labels.length);
    for (const rules of between.values()) {
      for (let code = 0; code < rules.length; code++) reached[code] += rules[code];
    }
    const targets = commonest(reached);
    // A source stands level with the mean of its targets, which spares many crossings.
    const weights = (source) => targets.map((target) => between.get(source)[target]);
    const level = (source) =>
      sum(weights(source).map((weight, at) => weight * at)) / sum(weights(source));
    const sources = [...between.keys()]
      .filter((source) => sum(weights(source)))
      .sort((a, b) => level(a) - level(b));

    const widest = Math.max(...sources.flatMap(weights));
    this.links = sources.flatMap((source, from) =>
      targets.flatMap((target, to) => {
        const share = between.get(source)[target] / widest;
        const ends = [(from + 0.5) / sources.length, (to + 0.5) / targets.length];
        return share ? [{ source, target, path: linkPath(...ends, share, widest) }] : [];
      }),
    );
    byId("links").replaceChildren(...this.links.map((link) => link.path));
    this.buttons = [sources, targets].map((codes, side) =>
      this.showItems(side, codes, tallies[side]),
    );

    const isCut = [sources, targets].some((codes, side) =>
      tallies[side].some((rules, code) => rules && !codes.includes(code)),
    );
    const cut = isCut ? "The items in most rules. " : "";
    byId("graph-note").textContent = `${cut}A wider line is more rules. Click an item to filter.`;
  }

  mark(row) {
    const chosen = this.sides.map((side) => (row === undefined ? [] : codesOf(side, row)));
    this.buttons.forEach((buttons, side) => {
      for (const [code, button] of buttons)
        button.classList.toggle("chosen", chosen[side].includes(code));
    });
    for (const { source, target, path } of this.links) {
      if (
        path.classList.toggle("chosen", chosen[0].includes(source) && chosen[1].includes(target))
      ) {
        byId("links").append(path); // on top
      }
    }
  }

  /** For each source, the number of rules that lead from it to each label. */
  rulesBetween(rows, sources) {
    const [left, right] = this.sides,
      labels = this.data.labels.length;
    const between = new Map(sources.map((source) => [source, new Uint32Array(labels)]));
    const bySource = new Array(labels);
    for (const [source, rules] of between) bySource[source] = rules;
    for (let position = 0; position < rows.length; position++) {
      const row = rows[position];
      for (let from = left.offsets[row]; from < left.offsets[row + 1]; from++) {
        const rules = bySource[left.codes[from]];
        if (rules)
          for (let to = right.offsets[row]; to < right.offsets[row + 1]; to++)
            rules[right.codes[to]]++;
      }
    }
    return between;
  }

  showItems(side, codes, rules) {
    const holder = byId(["sources", "targets"][side]);
    const focused = holder.contains(document.activeElement)
      ? Number(document.activeElement.value)
      : undefined;
    const buttons = new Map(
      codes.map((code) => {
        const label = this.data.labels[code],
          title = `${label}: ${counted(rules[code], "rule")}`;
        const onclick = () => this.choose(this.sides[side].name, code);
        return [code, element("button", { title, onclick, value: code, dir: "auto" }, label)];
      }),
    );
    holder.replaceChildren(...buttons.values());
    buttons.get(focused)?.focus();
    return buttons;
  }
}

function linkPath(from, to, share, widest) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("d", `M 0 ${from} C 0.5 ${from} 0.5 ${to} 1 ${to}`);
  path.setAttribute("stroke-width", 1 + share * Math.min(widest, 5));
  path.setAttribute("stroke-opacity", 0.12 + 0.4 * share); // `opacity` costs a layer for each
  return path;
}
