// Draws the rows that are in view on one canvas, so that the cost follows the window and not the trace.
"use strict";

const LABEL_WIDTH = 230;
const AXIS_HEIGHT = 38;
const ROW_HEIGHT = 22;
const MARK_WIDTH = 12;
const FONT = "12px system-ui, sans-serif";

/** @type {Record<string, {rank: number, glyph: string}>} Where marks would overlap, the highest rank is drawn. */
const MARKS = {
  routine: { rank: 0, glyph: "" },
  progress: { rank: 1, glyph: "" },
  device: { rank: 2, glyph: "○" },
  wire: { rank: 3, glyph: "●" },
  interrupt: { rank: 4, glyph: "▼" },
  fault: { rank: 5, glyph: "◆" },
  failure: { rank: 6, glyph: "✖" },
};

/** @type {Map<string, string>} */
const colours = new Map();

/** @param {string} name One of style.css's variables. */
function colour(name) {
  return entryOf(colours, name, () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
}

/**
 * With as many digits as tell it from a time that is `step` away.
 * @param {number} nanoseconds
 * @param {number} step
 */
function timeText(nanoseconds, step) {
  if (nanoseconds === 0) return "0";
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.max(nanoseconds, step)) / 3)));
  const digits = Math.max(0, 3 * power - Math.floor(Math.log10(step)));
  return `${Number((nanoseconds / 1000 ** power).toFixed(digits))} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * The words beside a mark, for the first few of the events that it represents.
 * @param {Row} row
 * @param {TraceEvent[]} events
 */
function markLabel(row, events) {
  const arrived = events.some(({ kind }) => kind === "arrived");
  return events
    .flatMap((event) => {
      if (row.shared) return event.job?.title ?? [];
      if (!MARKS[event.topic].glyph || (event.kind === "read" && arrived)) return [];
      if (event.kind.endsWith("connected")) return event.kind;
      if (event.kind === "read" || event.kind === "discarded") return `${event.kind} ${event.text}`;
      if (event.kind === "device-replied") return `→ ${event.text}`;
      return event.topic === "failure" ? [] : event.text || event.what;
    })
    .join("  ");
}

class Chart {
  /**
   * @param {Model} model
   * @param {PageData} data
   * @param {HTMLElement} scroller It holds the canvas, and an element that gives it its height.
   * @param {HTMLElement} flag
   */
  constructor(model, data, scroller, flag) {
    this.model = model;
    this.data = data;
    this.scroller = scroller;
    this.flag = flag;
    this.canvas = /** @type {HTMLCanvasElement} */ (scroller.firstElementChild);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.byTime = true;
    this.from = 0;
    this.to = 1;
    /** @type {TraceEvent | undefined} */ this.selected = undefined;
    /** @type {TraceEvent | undefined} */ this.failure = undefined;
    /** @type {Set<TraceEvent>} */ this.found = new Set();
    /** @type {{left: number, right: number, top: number, event: TraceEvent}[]} What was drawn, topmost last. */
    this.targets = [];
    this.drawPending = false;
    scroller.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(scroller);
  }

  get width() {
    return this.scroller.clientWidth;
  }

  /** @param {number} at */
  position(at) {
    return this.byTime ? (this.model.events[at]?.time ?? 0) : at;
  }

  /** @param {number} position */
  x(position) {
    return LABEL_WIDTH + ((position - this.from) / (this.to - this.from)) * this.plotWidth;
  }

  /** @param {number} x */
  positionAt(x) {
    return this.from + ((x - LABEL_WIDTH) / this.plotWidth) * (this.to - this.from);
  }

  /** The first and last events in view. */
  inView() {
    const count = this.model.events.length;
    return [
      firstWhere(count, (at) => this.position(at) >= this.from),
      firstWhere(count, (at) => this.position(at) > this.to) - 1,
    ];
  }

  get plotWidth() {
    return Math.max(100, this.width - LABEL_WIDTH);
  }

  /** @param {number} first @param {number} last */
  showEvents(first, last) {
    const length = Math.max(this.position(last) - this.position(first), 10);
    this.setView(this.position(first) - length * 0.03, this.position(first) + length * 1.16);
  }

  /**
   * It keeps a part of the run in view.
   * @param {number} from @param {number} to
   */
  setView(from, to) {
    const [start, end] = [this.position(0), this.position(this.model.events.length - 1)];
    const length = Math.max(Math.min(to - from, (end - start) * 2 + 20), 8, end * 1e-13);
    this.from = Math.min(Math.max((from + to - length) / 2, start - length * 0.9), end - length * 0.1);
    this.to = this.from + length;
    this.redraw();
  }

  /** @param {number} factor @param {number} [centre] It stays where it is. */
  zoom(factor, centre = undefined) {
    const selected = this.selected ? this.position(this.selected.at) : -Infinity;
    const fixed = centre ?? (selected >= this.from && selected <= this.to ? selected : (this.from + this.to) / 2);
    this.setView(fixed - (fixed - this.from) / factor, fixed + (this.to - fixed) / factor);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.setView(this.positionAt(LABEL_WIDTH + pixels), this.positionAt(LABEL_WIDTH + this.plotWidth + pixels));
  }

  /**
   * Moves as little as brings the event into view.
   * @param {TraceEvent} event
   */
  reveal(event) {
    const position = this.position(event.at);
    const half = (this.to - this.from) / 2;
    if (position < this.from || position > this.to) this.setView(position - half, position + half);
    const facet = this.model.devices.get(event.name)?.get(DEVICE_ROWS[event.kind]);
    const row = facet ?? event.job?.row;
    const top = row ? this.model.rows.indexOf(row) * ROW_HEIGHT : this.scroller.scrollTop;
    const room = this.scroller.clientHeight - AXIS_HEIGHT - 2 * ROW_HEIGHT;
    this.resize();
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, top - room), top);
  }

  /** @param {number} x @param {number} y */
  eventAt(x, y) {
    if (x < LABEL_WIDTH || y < AXIS_HEIGHT) return undefined;
    return this.targets
      .filter(({ left, right, top }) => x >= left && x <= right && y >= top && y < top + ROW_HEIGHT)
      .pop()?.event;
  }

  redraw() {
    if (!this.drawPending) requestAnimationFrame(() => this.draw());
    this.drawPending = true;
  }

  resize() {
    const height = this.scroller.clientHeight;
    const extent = /** @type {HTMLElement} */ (this.scroller.lastElementChild);
    extent.style.height = `${Math.max(0, AXIS_HEIGHT + this.model.rows.length * ROW_HEIGHT - height)}px`;
    Object.assign(this.canvas.style, { width: `${this.width}px`, height: `${height}px` });
    Object.assign(this.canvas, { width: this.width * devicePixelRatio, height: height * devicePixelRatio });
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.textBaseline = "middle";
    this.pen.font = FONT;
  }

  draw() {
    this.drawPending = false;
    this.resize();
    this.targets = [];
    const height = this.scroller.clientHeight;
    const ticks = this.ticks();
    for (const [x] of ticks) this.box("wash", x, 0, 1, height);
    const first = Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
    const rows = this.model.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT));
    /** @type {(place: number) => number} */
    const topOf = (place) => AXIS_HEIGHT + (first + place) * ROW_HEIGHT - this.scroller.scrollTop;
    rows.forEach((row, place) => this.drawBars(row, topOf(place)));
    if (this.selected) this.box("faint", this.x(this.position(this.selected.at)) - 0.5, 0, 1, height);
    const failureX = this.failure ? this.x(this.position(this.failure.at)) : -1;
    this.box("failure", failureX - 1, 0, 2, height);
    rows.forEach((row, place) => this.drawMarks(row, topOf(place)));

    this.box("wash", 0, 0, LABEL_WIDTH, height);
    rows.forEach((row, place) => this.drawLabel(row, topOf(place)));
    this.box("wash", 0, 0, this.width, AXIS_HEIGHT);
    this.box("line", 0, AXIS_HEIGHT - 1, this.width, 1);
    const unit = !this.byTime ? "event number" : this.data.simulated ? "virtual time" : "time since the start";
    this.write(unit, "faint", 14, AXIS_HEIGHT - 11, LABEL_WIDTH);
    for (const [x, label] of ticks) {
      this.box("faint", x, AXIS_HEIGHT - 16, 1, 16);
      this.write(label, "faint", x + 4, AXIS_HEIGHT - 11, 200);
    }
    this.flag.hidden = failureX < LABEL_WIDTH || failureX > this.width;
    this.flag.style.left = `${Math.min(failureX - this.flag.offsetWidth / 2, this.width - this.flag.offsetWidth)}px`;
  }

  /** @returns {[number, string][]} */
  ticks() {
    const rough = Math.max(1, ((this.to - this.from) * 110) / this.plotWidth);
    const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough) ?? rough;
    const offset = this.byTime ? 0 : this.data.first;
    const first = Math.max(0, Math.ceil((this.from + offset) / step));
    return Array.from({ length: Math.max(0, Math.floor((this.to + offset) / step) - first + 1) }, (_, n) => {
      const value = (first + n) * step;
      return [Math.round(this.x(value - offset)), this.byTime ? timeText(value, step) : String(value)];
    });
  }

  /** @param {Row} row @param {number} top */
  drawLabel(row, top) {
    const indent = row.heading ? 6 : 14 + 10 * Math.min(row.depth, 8);
    if (row.heading) this.box("line", 0, top + 2, this.width, 1);
    if (row === this.selected?.job?.row) this.box("chosen", 0, top, LABEL_WIDTH, ROW_HEIGHT);
    this.pen.font = row.heading ? `bold ${FONT}` : FONT;
    this.write(row.label, "ink", indent, top + ROW_HEIGHT / 2 + (row.heading ? 3 : 0), LABEL_WIDTH - indent - 4);
    this.pen.font = FONT;
  }

  /** @param {Row} row @param {number} top */
  drawBars({ bars }, top) {
    let [covered, mixed] = [-Infinity, false];
    for (
      let place = firstWhere(bars.length, (n) => this.position(bars[n].to) >= this.from);
      place < bars.length;
      ++place
    ) {
      const bar = bars[place];
      if (this.position(bar.from) > this.to) break;
      const left = Math.max(this.x(this.position(bar.from)), LABEL_WIDTH - 2);
      const right = Math.max(Math.min(this.x(this.position(bar.to)), this.width), left + 2);
      if (right < covered + 1) {
        mixed = mixed || bar.style !== bars[place - 1].style;
        continue;
      }
      // The colour of any one of many bars on a pixel would mislead.
      const style = mixed && right - left < 3 ? "many" : bar.style;
      [covered, mixed] = [right, false];
      const wide = right - left > 5;
      if (wide)
        this.box(
          bar.job && bar.job === this.selected?.job ? "ink" : "faint",
          left,
          top + 2,
          right - left,
          ROW_HEIGHT - 4,
        );
      this.box(style, left + (wide ? 0.5 : 0), top + 2.5, right - left - (wide ? 1 : 0), ROW_HEIGHT - 5);
      this.write(bar.label, "ink", left + 9, top + ROW_HEIGHT / 2, right - left - 16);
      this.targets.push({ left, right, top, event: this.model.events[bar.from] });
    }
  }

  /**
   * One mark for each spot in view.
   * @param {Row} row
   */
  visibleMarks({ marks, bars }) {
    /** @type {(event: TraceEvent) => number} */
    const rank = (event) => MARKS[event.topic].rank + (event === this.selected ? 20 : this.found.has(event) ? 10 : 0);
    /** @type {{x: number, event: TraceEvent, all: TraceEvent[]}[]} */
    const shown = [];
    let spot = -Infinity;
    for (
      let place = firstWhere(marks.length, (n) => this.position(marks[n].at) >= this.from);
      place < marks.length;
      ++place
    ) {
      const event = marks[place];
      const x = this.x(this.position(event.at));
      if (x > this.width) break;
      // A job's traffic has rows of its own.
      if (bars.length > 0 && event.topic === "wire" && this.byTime && rank(event) < 10) continue;
      if (x >= spot + MARK_WIDTH) {
        spot = x;
        shown.push({ x, event, all: [] });
      }
      const last = shown[shown.length - 1];
      if (rank(event) > rank(last.event)) Object.assign(last, { x, event });
      if (last.all.length < 8) last.all.push(event);
    }
    return shown;
  }

  /** @param {Row} row @param {number} top */
  drawMarks(row, top) {
    const middle = top + ROW_HEIGHT / 2;
    const shown = this.visibleMarks(row);
    const sparse = shown.length * 2 * MARK_WIDTH < this.plotWidth;
    shown.forEach(({ x, event, all }, place) => {
      const [glyph, style] = row.shared ? ["■", "ink"] : [MARKS[event.topic].glyph, event.topic];
      const picked = event === this.selected || this.found.has(event);
      if (!glyph && !picked && !sparse) return;
      if (event.kind === "fault-fired" && this.byTime) {
        this.box("outage", x, top + ROW_HEIGHT - 5, Math.min(this.x(event.time + event.value), this.width) - x, 4);
      }
      if (picked) this.box(event === this.selected ? "ink" : "fault", x - 8, middle - 8, 16, 16);
      if (picked) this.box("chosen", x - 7, middle - 7, 14, 14);
      if (glyph) this.write(glyph, style, x - this.pen.measureText(glyph).width / 2, middle, Infinity);
      else this.box("faint", x - 1, top + ROW_HEIGHT - 6, 2, 4);
      if (row.bars.length === 0 && glyph) {
        this.write(markLabel(row, all), style, x + 10, middle, (shown[place + 1]?.x ?? this.width) - x - 18);
      }
      this.targets.push({ left: x - MARK_WIDTH / 2, right: x + MARK_WIDTH / 2, top, event });
    });
  }

  /** @param {string} style @param {number} x @param {number} y @param {number} width @param {number} height */
  box(style, x, y, width, height) {
    this.pen.fillStyle = colour(style);
    if (Math.abs(x) < 1e6) this.pen.fillRect(x, y, width, height);
  }

  /**
   * As much of the text as there is room for.
   * @param {string} text @param {string} style @param {number} x @param {number} y @param {number} room
   */
  write(text, style, x, y, room) {
    if (room < 16) return;
    let fitted = text.slice(0, 300);
    if (this.pen.measureText(fitted).width > room) {
      const length = firstWhere(fitted.length, (n) => this.pen.measureText(`${text.slice(0, n + 1)}…`).width > room);
      fitted = length < 4 ? "" : `${text.slice(0, length)}…`;
    }
    this.pen.fillStyle = colour(style);
    this.pen.fillText(fitted, x, y);
  }
}
