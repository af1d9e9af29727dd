// Draws the rows that are in view on one canvas, so that the cost follows the window and not the trace.
"use strict";

const AXIS_HEIGHT = 40;
/** Up to so many rows of the explanation are set apart by this gap, which leaves room for its arrows. */
const MOST_ROWS_WITH_GAPS = 9;
const ROW_GAP = 8;

class Chart {
  /** @param {Run} run @param {Model} model */
  constructor(run, model) {
    this.run = run;
    this.model = model;
    this.scroller = byId("rows");
    this.canvas = /** @type {HTMLCanvasElement} */ (this.scroller.firstElementChild);
    this.pen = new Pen(this.canvas);
    this.view = new View(run.events);
    /** @type {Row[]} */ this.rows = [];
    /** @type {Map<Row, number>} */ this.places = new Map();
    /** @type {TraceEvent | undefined} */ this.selected = undefined;
    /** @type {Set<TraceEvent>} */ this.found = new Set();
    /** @type {Target[]} What was drawn, topmost last. */ this.targets = [];
    this.drawPending = false;
    this.drawn = () => {};
    this.showRows(model.rows);
    this.view.moved = () => this.redraw();
    this.scroller.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  /** @param {Row[]} rows */
  showRows(rows) {
    this.rows = rows;
    this.places = new Map(rows.map((row, place) => [row, place]));
    byId("chart").style.setProperty("--wanted", `${this.fullHeight}px`);
    this.measure();
    this.redraw();
  }

  get fullHeight() {
    return AXIS_HEIGHT + this.rows.length * this.pitch + 4;
  }

  get showsAllRows() {
    return this.rows === this.model.rows;
  }

  /** From the top of one row to the top of the next. */
  get pitch() {
    return ROW_HEIGHT + (this.showsAllRows || this.rows.length > MOST_ROWS_WITH_GAPS ? 0 : ROW_GAP);
  }

  /** Brings the sizes up to date. The canvas stays in view, and the element after it gives the length to scroll. */
  measure() {
    const height = this.scroller.clientHeight;
    this.canvas.style.height = `${height}px`;
    byId("extent").style.height = `${Math.max(0, this.fullHeight - height)}px`;
    this.view.width = this.scroller.clientWidth;
  }

  /** @param {Row} row */
  topOf(row) {
    return (
      AXIS_HEIGHT + (this.places.get(row) ?? 0) * this.pitch + (this.pitch - ROW_HEIGHT) / 2 - this.scroller.scrollTop
    );
  }

  /** @param {TraceEvent} event */
  emphasis(event) {
    return event === this.selected ? 2 : this.found.has(event) ? 1 : 0;
  }

  /**
   * Moves as little as brings the event into view.
   * @param {TraceEvent} event
   */
  reveal(event) {
    const row = /** @type {Row} */ (event.row);
    if (!this.places.has(row)) this.showRows(this.model.rows);
    this.measure();
    this.view.reveal(event);
    const top = this.topOf(row);
    this.scroller.scrollTop += top - clamp(top, AXIS_HEIGHT, this.scroller.clientHeight - ROW_HEIGHT - 4);
  }

  /** @param {number} x @param {number} y */
  targetAt(x, y) {
    if (x < LABEL_WIDTH) return undefined;
    // The axis covers the rows that have scrolled beneath it.
    const isUnder = (/** @type {Target} */ { left, right, top, bottom }) =>
      x >= left && x <= right && y >= top && y < bottom && (y >= AXIS_HEIGHT || bottom <= AXIS_HEIGHT - 18);
    return this.targets.filter(isUnder).pop();
  }

  /** @param {number} y @returns {Row | undefined} */
  rowAt(y) {
    return y < AXIS_HEIGHT
      ? undefined
      : this.rows[Math.floor((y - AXIS_HEIGHT + this.scroller.scrollTop) / this.pitch)];
  }

  redraw() {
    if (!this.drawPending) requestAnimationFrame(() => this.draw());
    this.drawPending = true;
  }

  draw() {
    this.drawPending = false;
    this.measure();
    const { pen, view } = this;
    const height = this.scroller.clientHeight;
    pen.clear(view.width, height);
    this.targets = [];
    const ticks = view.ticks(this.run.first);
    for (const { x } of ticks) pen.box("wash", x, 0, 1, height);

    const first = Math.floor(this.scroller.scrollTop / this.pitch);
    const rows = this.rows.slice(first, first + Math.ceil(height / this.pitch));
    const painters = rows.map((row) => new RowPainter(this, row, this.topOf(row)));
    for (const painter of painters) {
      painter.drawBars();
      painter.drawLastingFaults();
    }
    if (this.selected) pen.box("faint", view.xOf(this.selected) - 0.5, 0, 1, height);
    if (this.run.failure) pen.box("failure", view.xOf(this.run.failure) - 1, 0, 2, height);
    drawChain(this);
    for (const painter of painters) painter.drawMarks();

    pen.box("wash", 0, 0, LABEL_WIDTH, height);
    for (const { row, top } of painters) this.drawLabel(row, top);
    this.drawAxis(ticks);
    this.drawFaultsAndFailure();
    this.drawn();
  }

  /** @param {Row} row @param {number} top */
  drawLabel(row, top) {
    const pen = this.pen;
    if (row.sort === "heading") {
      pen.box("line", 0, top + 2, this.view.width, 1);
      pen.write(row.name, "ink", 6, top + ROW_HEIGHT / 2 + 3, LABEL_WIDTH - 10, { bold: true });
      return;
    }
    if (row === this.selected?.row || row === this.selected?.job?.row)
      pen.box("chosen", 0, top, LABEL_WIDTH, ROW_HEIGHT);
    const indent = 14 + (this.showsAllRows ? 10 * Math.min(row.depth, 8) : 0);
    const room = LABEL_WIDTH - indent - 4;
    const name = pen.fit(row.name, room - pen.measure(row.suffix) - 1);
    pen.write(name + row.suffix, "ink", indent, top + ROW_HEIGHT / 2, room);
  }

  /** @param {{x: number, label: string}[]} ticks */
  drawAxis(ticks) {
    const { pen, view } = this;
    pen.box("wash", 0, 0, view.width, AXIS_HEIGHT);
    pen.box("line", 0, AXIS_HEIGHT - 1, view.width, 1);
    const unit = !view.byTime ? "event number" : this.run.simulated ? "virtual time" : "time since the start";
    pen.write(unit, "faint", 14, AXIS_HEIGHT - 10);
    let free = 0;
    for (const { x, label } of ticks) {
      if (x < free) continue;
      pen.box("faint", x, AXIS_HEIGHT - 16, 1, 16);
      // A part of a number would read as another number.
      if (x + pen.measure(label) + 6 <= view.width) free = x + pen.write(label, "faint", x + 4, AXIS_HEIGHT - 10) + 8;
    }
  }

  /** They are marked above the axis, so that they show whichever rows are in view. */
  drawFaultsAndFailure() {
    const { pen, view, run } = this;
    if (run.faults.length > 0) pen.write("faults", "faint", 14, 11);
    let free = LABEL_WIDTH;
    for (const fault of run.faults) {
      const x = view.xOf(fault);
      if (x < free || x > view.width) continue;
      pen.writeCentred(MARKS.fault.glyph, "fault", x, 11);
      this.targets.push({ left: x - MARK_WIDTH / 2, right: x + MARK_WIDTH / 2, top: 0, bottom: 20, event: fault });
      free = x + MARK_WIDTH;
    }
    // It flies to the right, where it cannot hide a fault that led to it.
    const flag = byId("flag");
    flag.hidden = !run.failure || !view.has(run.failure);
    if (run.failure) flag.style.left = `${Math.min(view.xOf(run.failure) + 6, view.width - flag.offsetWidth)}px`;
  }
}
