// The items that are in most rules: antecedents on the left, consequents on the right.
// A line's width is the number of rules that lead from the one to the other.

const GRAPH_ITEMS = 12; // on each side
const KEPT_LETTERS = 8; // at the end of a label that is cut

/** How many of these rows hold each label on this side. A sequence may hold one twice. */
function tally({ starts, stops, codes }, rows, labels) {
  const rules = new Uint32Array(labels),
    lastRow = new Int32Array(labels).fill(-1);
  for (let position = 0; position < rows.length; position++) {
    const row = rows[position];
    for (let at = starts[row]; at < stops[row]; at++) {
      if (lastRow[codes[at]] !== row) rules[codes[at]]++;
      lastRow[codes[at]] = row;
    }
  }
  return rules;
}

function commonest(rules) {
  const codes = [];
  for (let code = 0; code < rules.length; code++) if (rules[code]) codes.push(code);
  return codes.sort((a, b) => rules[b] - rules[a]).slice(0, GRAPH_ITEMS);
}

/**
 * A label as a head, which may be cut, and a tail that tells it from the others: its end or, if
 * another begins alike, the place where the two part.
 */
function headAndTail(label, labels) {
  const letters = [...label];
  const parting = (other) => [...other, ""].findIndex((letter, at) => letter !== letters[at]);
  const shared = Math.max(0, ...labels.filter((other) => other !== label).map(parting));
  const end = Math.max(letters.length - KEPT_LETTERS, 0);
  const place = shared > KEPT_LETTERS ? Math.min(shared, end) : end;
  const word = letters.lastIndexOf(" ", place) + 1;
  const cut = place - word <= KEPT_LETTERS ? word : place - 2;
  return [letters.slice(0, cut).join(""), letters.slice(cut).join("")];
}

class Graph {
  /** `choose` takes a side and a label. */
  constructor(data, { choose }) {
    Object.assign(this, { data, choose, sides: data.sides });
  }

  show(rows) {
    const tallies = this.sides.map((side) => tally(side, rows, this.data.labels.length));
    const [commonSources, targets] = tallies.map(commonest);
    const between = this.rulesBetween(rows, commonSources, targets);
    // A source stands level with the mean of its targets, which spares many crossings.
    const level = (weights) =>
      sum(weights) ? sum(weights.map((weight, at) => weight * at)) / sum(weights) : GRAPH_ITEMS;
    const sources = commonSources.sort((a, b) => level(between.get(a)) - level(between.get(b)));

    const widest = Math.max(...[...between.values()].flat());
    this.links = sources.flatMap((source, from) =>
      targets.flatMap((target, to) => {
        const share = between.get(source)[to] / widest;
        const ends = [(from + 0.5) / sources.length, (to + 0.5) / targets.length];
        return share ? [{ source, target, path: linkPath(...ends, share, widest) }] : [];
      }),
    );
    byId("links").replaceChildren(...this.links.map((link) => link.path));
    this.buttons = [sources, targets].map((codes, side) =>
      this.showItems(side, codes, tallies[side]),
    );
    const isCut = tallies.some((rules) => those(rules, Boolean).length > GRAPH_ITEMS);
    const which = `${isCut ? "The items in the most" : "Items, with their"} ${this.data.noun}s`;
    byId("graph-note").textContent = `${which}. Choose one to filter.`;
  }

  mark(row) {
    const chosen = this.sides.map((side) => (row === undefined ? [] : codesOf(side, row)));
    this.buttons.forEach((buttons, side) => {
      for (const [code, button] of buttons) {
        button.classList.toggle("chosen", chosen[side].includes(code));
      }
    });
    for (const { source, target, path } of this.links) {
      const isChosen = chosen[0].includes(source) && chosen[1].includes(target);
      if (path.classList.toggle("chosen", isChosen)) byId("links").append(path); // on top
    }
  }

  /** For each source, the number of rules that lead from it to each of the targets. */
  rulesBetween(rows, sources, targets) {
    // A row's items on a side become a bit for each of the items that are drawn.
    const [left, right] = [sources, targets].map((drawn, side) => {
      const { starts, stops, codes } = this.sides[side];
      const bitOf = new Uint16Array(this.data.labels.length);
      drawn.forEach((code, at) => (bitOf[code] = 1 << at));
      return (row) => {
        let bits = 0;
        for (let at = starts[row]; at < stops[row]; at++) bits |= bitOf[codes[at]];
        return bits;
      };
    });
    const lowest = (bits) => 31 - Math.clz32(bits & -bits);
    const rules = sources.map(() => targets.map(() => 0));
    for (let position = 0; position < rows.length; position++) {
      const reached = right(rows[position]);
      for (let from = reached && left(rows[position]); from; from &= from - 1) {
        for (let to = reached; to; to &= to - 1) rules[lowest(from)][lowest(to)]++;
      }
    }
    return new Map(sources.map((source, at) => [source, rules[at]]));
  }

  showItems(side, codes, rules) {
    const holder = byId(["sources", "targets"][side]);
    const focused = holder.contains(document.activeElement) && document.activeElement.value;
    const labels = codes.map((code) => this.data.labels[code]);
    const buttons = labels.map((label, at) => {
      const count = rules[codes[at]];
      const title = `${label}: ${counted(count, this.data.noun)}`;
      const onclick = () => this.choose(this.sides[side], label);
      const parts = headAndTail(label, labels).map((part) => element("span", {}, part));
      const name = element("span", { className: "name", dir: "auto" }, ...parts);
      const number = element("small", {}, whole(count));
      const button = element("button", { title, onclick, value: label }, name, number);
      button.setAttribute("aria-label", title);
      return button;
    });
    holder.replaceChildren(...buttons);
    buttons.find((button) => button.value === focused)?.focus({ preventScroll: true });
    return new Map(codes.map((code, at) => [code, buttons[at]]));
  }
}

function linkPath(from, to, share, widest) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("d", `M 0 ${from} C 0.5 ${from} 0.5 ${to} 1 ${to}`);
  path.setAttribute("stroke-width", 1 + share * Math.min(widest, 5));
  path.setAttribute("stroke-opacity", 0.12 + 0.4 * share); // `opacity` costs a layer for each
  return path;
}
