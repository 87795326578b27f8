// A search box for items, with the chosen ones as chips.
//
// A term is part of a label or, in quotes, a whole one. After a minus sign it leaves rows out.

const SUGGESTIONS = 6;
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

/** Without what a keyboard makes hard to match: case, accents, spacing, and curly marks. */
const folded = (text) =>
  text
    .replace(/[‘’‚ʼ`´′]/g, "'")
    .replace(/[“”„«»″]/g, '"')
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter])
    .replace(/[‐-―]/g, "-")
    .replace(/\s+/g, " ");

const quoted = (label) => `"${label}"`;
const leavesOut = (term) => term.startsWith("-");
const unsigned = (term) => term.replace(/^-\s*/, "");

class Search {
  /** It looks in `columns`. `side` is its name in the view. */
  constructor(data, view, side, columns, caption) {
    Object.assign(this, { data, view, columns, typed: `find.${side}`, chosen: `item.${side}` });
    const id = side === "any" ? "search" : `search-${side}`;
    const placeholder = side === "any" ? "part of a name; -name leaves it out" : "";
    this.input = element("input", { id, placeholder, autocomplete: "off", spellcheck: false });
    this.input.setAttribute("autocapitalize", "none");
    this.chips = element("div", { className: "chips" });
    this.suggestions = element("div", { className: "suggestions" });
    const label = element("label", { htmlFor: id }, caption);
    const field = element("div", { className: "field" }, this.input, this.suggestions);
    this.element = element("div", { className: "search" }, label, field, this.chips);

    this.input.oninput = () => view.change({ [this.typed]: this.input.value }, this.typed);
    this.element.onkeydown = (event) => this.press(event);
    // Safari gives no focus to a button, so the list would close before the click.
    this.suggestions.onmousedown = (event) => event.preventDefault();
  }

  press(event) {
    if (event.isComposing) return;
    const stops = [this.input, ...this.suggestions.querySelectorAll("button:first-child")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      const from = stops.findLastIndex((stop) => stop.parentNode.contains(event.target));
      stops[from + step]?.focus();
    } else if (event.key === "Escape") {
      this.input.focus();
      this.view.change({ [this.typed]: "" }, this.typed);
    } else if (event.key === "Enter" && event.target === this.input) {
      this.take(this.typedTerms());
    }
  }

  /** Turns what is typed into these chips. */
  take(terms) {
    this.input.focus();
    this.view.change({ [this.typed]: "", ...this.adding(terms) }, this.typed);
    this.view.endStep();
  }

  adding(terms) {
    return { [this.chosen]: [...new Set([...this.view.all(this.chosen), ...terms])] };
  }

  /** Commas part several terms, unless a label has them too. */
  typedTerms() {
    const text = this.view.get(this.typed).trim();
    const isOne = !text.includes(",") || this.matching(unsigned(text)).includes(1);
    return (isOne ? [text] : text.split(",")).map((term) => term.trim()).filter(unsigned);
  }

  /** A flag for each label. */
  matching(text) {
    const { data } = this;
    const matches = new Uint8Array(data.labels.length);
    const exact = /^".*"$/.test(text) ? data.labels.indexOf(text.slice(1, -1)) : -1;
    if (exact >= 0) return matches.fill(1, exact, exact + 1);
    data.folded ??= data.labels.map((label) => quoted(folded(label).trim()));
    const wanted = folded(text); // its quotes match the ends of a label
    return matches.map((_, code) => data.folded[code].includes(wanted));
  }

  narrow(rows) {
    for (const term of [...this.view.all(this.chosen), ...this.typedTerms()]) {
      const matches = this.matching(unsigned(term)),
        isWanted = !leavesOut(term);
      rows = those(rows, (row) => {
        for (const { starts, stops, codes } of this.columns) {
          for (let at = starts[row]; at < stops[row]; at++) if (matches[codes[at]]) return isWanted;
        }
        return !isWanted;
      });
    }
    return rows;
  }

  show() {
    setText(this.input, this.view.get(this.typed));
    const terms = this.view.all(this.chosen);
    this.chips.replaceChildren(...terms.map((term) => this.chip(term, terms)));
    this.suggestions.replaceChildren(...this.suggested());
    this.element.classList.toggle("set", Boolean(terms.length || this.input.value));
  }

  chip(term, terms) {
    const text = unsigned(term),
      name = /^".*"$/.test(text) ? text.slice(1, -1) : `…${text}…`;
    const remove = element("button", { type: "button", title: "Remove" }, "×");
    remove.setAttribute("aria-label", `Remove ${name}`);
    remove.onclick = ({ detail: clicks }) => {
      this.view.change({ [this.chosen]: terms.filter((other) => other !== term) });
      if (!clicks) this.input.focus(); // the keyboard needs a place, but a phone's would open
    };
    const words = element("span", {}, leavesOut(term) ? "without " : "", labelElement(name));
    return element("span", { className: leavesOut(term) ? "chip out" : "chip" }, words, remove);
  }

  /** The labels that match the last term, the shortest first. */
  suggested() {
    const earlier = this.typedTerms(),
      term = earlier.pop();
    if (!term) return [];
    const matches = this.matching(unsigned(term));
    const labels = this.data.labels.filter((_, code) => matches[code]);
    if (!labels.length) return [element("p", { className: "faint" }, "No item has such a name.")];
    const button = (text, chosen) =>
      element("button", { type: "button", onclick: () => this.take([...earlier, chosen]) }, text);
    const line = (label) =>
      element(
        "div",
        {},
        button(labelElement(label), (leavesOut(term) ? "-" : "") + quoted(label)),
        button("leave out", `-${quoted(label)}`),
      );
    const more = labels.length - SUGGESTIONS;
    return [
      ...labels
        .sort((a, b) => a.length - b.length)
        .slice(0, SUGGESTIONS)
        .map(line),
      more > 0 ? element("p", { className: "faint" }, `and ${counted(more, "other item")}`) : "",
    ];
  }
}
