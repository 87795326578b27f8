// The one state of the page. It is kept in the address, so a reload, Back and a bookmark find it.
//
//   find.SIDE=TEXT       what is typed in a search box
//   item.SIDE=TERM       a chosen item; there may be several
//   min.KEY, max.KEY     what is typed in the boxes of a range
//   group=NAME           the group that leads
//   sort=-KEY            falling, or without the sign rising; later ones break ties
//   all=1                every column is shown
//   row=N                the selected row, by its place in the result

const isFilter = (key) => /^(find\.|item\.|min\.|max\.|group$)/.test(key);

class View {
  /** `draw` is called after every change. */
  constructor(draw) {
    this.draw = draw;
    this.read();
    addEventListener("popstate", () => {
      this.read();
      draw();
    });
  }

  read() {
    this.state = new URLSearchParams(location.hash.slice(1));
    this.endStep();
  }

  get(key) {
    return this.state.get(key) ?? "";
  }

  all(key) {
    return this.state.getAll(key);
  }

  get filters() {
    return [...this.state].filter(([key]) => isFilter(key));
  }

  /**
   * Gives keys a new text or list of texts; an empty one removes the key. This is one step for the
   * Back button. So are changes in a row with the same `step`, such as the letters of a word.
   */
  change(changes, step) {
    const state = new URLSearchParams(this.state);
    for (const [key, texts] of Object.entries(changes)) {
      state.delete(key);
      for (const text of [texts].flat()) if (text) state.append(key, text);
      if (isFilter(key) || key === "sort") state.delete("row");
    }
    state.sort();
    if (String(state) === String(this.state)) return;
    const continues = step !== undefined && step === this.step;
    Object.assign(this, { state, step });
    try {
      history[continues ? "replaceState" : "pushState"](null, "", `#${state}`);
    } catch {
      // A notebook's frame has no address, and browsers refuse hundreds of changes in a row.
    }
    this.draw();
  }

  endStep() {
    this.step = undefined;
  }
}

/** `compute`, which runs again only when its argument differs from the last one. */
function remembered(compute) {
  let last, result;
  return (...inputs) => {
    if (!last || inputs.some((input, at) => input !== last[at])) result = compute(...inputs);
    last = inputs;
    return result;
  };
}
