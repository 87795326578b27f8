// A dot for each rule, at its support and confidence, coloured by its lift.
//
// Of the rules that fall on one spot, only that with the highest lift is drawn, as it would cover
// the others. The size of the plot, not the number of rules, then bounds the time to draw it.

const MARGIN = { left: 46, right: 56, top: 20, bottom: 34 };
const SPOT = 3,
  REACH = 14,
  LEAST_DRAG = 6,
  INSET = 8; // in pixels
const SHADES = 32;

/** Maps a range of values to the places from `start` to `end`. Wide ranges go by ratio. */
class Scale {
  constructor([low, high], start, end) {
    if (low === high) [low, high] = [low * 0.95, high * 1.05 || 1];
    this.isLog = low > 0 && high > 20 * low;
    this.origin = this.warp(low);
    this.slope = (end - start) / (this.warp(high) - this.origin);
    Object.assign(this, { low, high, start });
  }

  warp(value) {
    return this.isLog ? Math.log(value) : value;
  }

  place(value) {
    return this.start + (this.warp(value) - this.origin) * this.slope;
  }

  value(place) {
    const warped = this.origin + (place - this.start) / this.slope;
    return this.isLog ? Math.exp(warped) : warped;
  }

  /** The values at two places. One that lies past the data sets no bound. */
  between(from, to) {
    const [low, high] = [this.value(from), this.value(to)];
    return [low < this.low ? -Infinity : low, high > this.high ? Infinity : high];
  }

  /** Round values, at most about `most` of them. */
  ticks(most) {
    const { low, high } = this;
    const multiples = (step, from, to) =>
      Array.from(
        { length: Math.floor(to / step + 1e-9) - Math.ceil(from / step - 1e-9) + 1 },
        (_, at) => Number(((Math.ceil(from / step - 1e-9) + at) * step).toPrecision(12)),
      );
    if (this.isLog) {
      const powers = multiples(1, Math.log10(low) - 1, Math.log10(high)).map((power) =>
        Number(`1e${power}`),
      );
      const choices = [[1, 2, 5], [1, 3], [1]].map((firsts) =>
        powers
          .flatMap((power) => firsts.map((first) => Number((first * power).toPrecision(1))))
          .filter((tick) => tick >= low && tick <= high),
      );
      return choices.find((ticks) => ticks.length <= most) ?? choices.at(-1);
    }
    const power = 10 ** Math.floor(Math.log10((high - low) / most));
    const step = [1, 2, 5, 10].find((first) => first * power * most >= high - low) ?? 10;
    return multiples(step * power, low, high);
  }
}

class Scatter {
  /** `select` takes a row; `limit` takes two bounds by the key of a column. */
  constructor(data, { select, limit }) {
    [this.support, this.confidence, this.lift] = ["support", "confidence", "lift"].map(
      (key) => data.column(key).values,
    );
    this.noun = data.noun;
    this.canvas = byId("scatter");
    this.pen = this.canvas.getContext("2d");
    this.listen(select, limit);
  }

  /** Only a mouse draws a box. A finger scrolls and zooms the page, and a tap is a click. */
  listen(select, limit) {
    const { canvas } = this;
    let start, isDrag;
    const placeOf = ({ clientX, clientY }) => {
      const { left, top } = canvas.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    const box = (event) =>
      placeOf(event).map((end, axis) => [start[axis], end].sort((a, b) => a - b));
    canvas.onpointerdown = (event) => {
      isDrag = false;
      if (event.button || event.pointerType !== "mouse" || !this.dots.length) return;
      start = placeOf(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!start) return;
      isDrag ||= box(event).some(([from, to]) => to - from > LEAST_DRAG);
      if (isDrag) this.showBox(...box(event));
    };
    canvas.onpointerup = (event) => {
      if (!start || !isDrag) return;
      const [across, down] = box(event);
      limit({ support: this.x.between(...across), confidence: this.y.between(...down.reverse()) });
    };
    canvas.onlostpointercapture = () => ([start, byId("box").hidden] = [undefined, true]);
    canvas.onclick = (event) => {
      const row = isDrag ? undefined : this.dotAt(...placeOf(event));
      if (row !== undefined) select(row);
    };
  }

  show(listed) {
    // A sequence of one event has no confidence, so it has no dot and must not stretch an axis.
    const rows = those(listed, (row) => this.confidence[row] >= 0);
    const { canvas, pen } = this,
      { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width, height].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    pen.scale(devicePixelRatio, devicePixelRatio);
    canvas.setAttribute(
      "aria-label",
      `${counted(rows.length, this.noun)} by support and confidence. The table lists them.`,
    );
    this.frame = {
      left: MARGIN.left,
      right: width - MARGIN.right,
      top: MARGIN.top,
      bottom: height - MARGIN.bottom,
    };
    this.x = new Scale(
      extent(this.support, rows),
      this.frame.left + INSET,
      this.frame.right - INSET,
    );
    this.y = new Scale(
      extent(this.confidence, rows),
      this.frame.bottom - INSET,
      this.frame.top + INSET,
    );
    this.lifts = extent(this.lift, rows);
    this.dots = this.uncovered(rows, width, height);
    this.radius = this.dots.length < 200 ? 4 : this.dots.length < 2000 ? 2.5 : 1.5;
    if (!rows.length || this.frame.right <= this.frame.left) return;
    const style = getComputedStyle(canvas),
      colour = (name) => style.getPropertyValue(name).trim();
    const shades = blend(colour("--ramp").split(" "));
    pen.font = `12px ${style.fontFamily}`;
    [pen.fillStyle, pen.strokeStyle] = [colour("--faint"), colour("--line")];
    this.drawAxes();
    this.drawLegend(shades);
    this.drawDots(shades);
  }

  mark(row) {
    const marker = byId("marker"),
      [left, top] = this.placeOf(row);
    marker.hidden = isNaN(left + top);
    Object.assign(marker.style, { left: `${left}px`, top: `${top}px` });
  }

  placeOf(row) {
    return [this.x.place(this.support[row]), this.y.place(this.confidence[row])];
  }

  /** The rows that no other covers, in the order of drawing: the highest lifts lie on top. */
  uncovered(rows, width, height) {
    const { lift, x, y, support, confidence } = this,
      across = Math.ceil(width / SPOT);
    const spots = new Int32Array(across * Math.ceil(height / SPOT)).fill(-1);
    for (let position = 0; position < rows.length; position++) {
      const row = rows[position];
      const spot =
        Math.floor(y.place(confidence[row]) / SPOT) * across +
        Math.floor(x.place(support[row]) / SPOT);
      if (spots[spot] < 0 || lift[row] > lift[spots[spot]]) spots[spot] = row;
    }
    return those(spots, (row) => row >= 0).sort((a, b) => (lift[a] || 0) - (lift[b] || 0));
  }

  /** The dot that is seen at this place or, if there is none, the nearest. */
  dotAt(left, top) {
    let best,
      least = REACH;
    for (const row of this.dots) {
      const [x, y] = this.placeOf(row);
      // Among the dots that cover the place, the last one wins.
      const distance = Math.max(Math.hypot(x - left, y - top), this.radius);
      if (distance <= least) [best, least] = [row, distance];
    }
    return best;
  }

  showBox([left, right], [top, bottom]) {
    const sizes = { left, top, width: right - left, height: bottom - top };
    for (const [name, size] of Object.entries(sizes)) byId("box").style[name] = `${size}px`;
    byId("box").hidden = false;
  }

  write(text, x, y, align) {
    [this.pen.textAlign, this.pen.textBaseline] = [align, "middle"];
    this.pen.fillText(text, x, y);
  }

  drawAxes() {
    const {
      pen,
      frame: { left, right, top, bottom },
    } = this;
    pen.strokeRect(left, top, right - left, bottom - top);
    for (const tick of this.x.ticks(Math.max((right - left) / 60, 3))) {
      pen.strokeRect(Math.round(this.x.place(tick)) + 0.5, top, 0, bottom - top);
      this.write(tick, this.x.place(tick), bottom + 12, "center");
    }
    for (const tick of this.y.ticks(6)) {
      pen.strokeRect(left, Math.round(this.y.place(tick)) + 0.5, right - left, 0);
      this.write(tick, left - 6, this.y.place(tick), "right");
    }
    this.write("Support", (left + right) / 2, bottom + 27, "center");
    this.write("Confidence", 0, 7, "left");
  }

  drawLegend(shades) {
    const {
        pen,
        frame: { right, top, bottom },
      } = this,
      left = right + 14;
    const scale = new Scale(this.lifts, bottom, top),
      step = (bottom - top) / SHADES;
    this.write("Lift", left, 7, "left");
    for (const tick of scale.ticks(5)) this.write(tick, left + 14, scale.place(tick), "left");
    shades.forEach((shade, at) => {
      pen.fillStyle = shade;
      pen.fillRect(left, bottom - (at + 1) * step, 10, step + 1);
    });
  }

  drawDots(shades) {
    const { pen, radius } = this,
      scale = new Scale(this.lifts, 0, SHADES - 1);
    let shade;
    for (const row of this.dots) {
      const own = shades[Math.round(scale.place(this.lift[row]))] ?? shades[0];
      if (own !== shade) pen.fillStyle = shade = own;
      const [x, y] = this.placeOf(row);
      if (radius < 2) {
        // Squares are much faster, and at this size look alike.
        pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      } else {
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  }
}

/** `SHADES` colours that run evenly through these, each given as #rrggbb. */
function blend(colours) {
  const stops = colours.map((colour) => colour.match(/\w\w/g).map((hex) => parseInt(hex, 16)));
  return Array.from({ length: SHADES }, (_, shade) => {
    const place = (shade / SHADES) * (stops.length - 1),
      below = Math.floor(place);
    const mixed = stops[below].map(
      (from, channel) => from + (stops[below + 1][channel] - from) * (place - below),
    );
    return `rgb(${mixed.map(Math.round)})`;
  });
}
