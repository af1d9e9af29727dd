// Draws one row. Its boxes come first and its marks and words last, so that lines and arrows can go between them.
"use strict";

/** @typedef {{left: number, right: number, top: number, bottom: number, event: TraceEvent, words?: string}} Target */
/** @typedef {{left: number, right: number, first: number, last: number}} Stretch Where the bars at those places lie. */

const ROW_HEIGHT = 22;
/** A bar has no room for words if it is no wider than this. */
const NARROW_BAR = 30;

class RowPainter {
  /** @param {Chart} chart @param {Row} row @param {number} top */
  constructor(chart, row, top) {
    this.chart = chart;
    this.view = chart.view;
    this.pen = chart.pen;
    this.row = row;
    this.top = top;
    this.middle = top + ROW_HEIGHT / 2;
    /** @type {Stretch[]} Those that have room for words. */
    this.wideBars = [];
    /** @type {{left: number, right: number}[]} What the words of bars keep clear of, from left to right. */
    this.taken = [];
    /** @type {TraceEvent | undefined} A fault that lasts into the view from before it. */
    this.faultFromBefore = undefined;
  }

  /** @param {number} left @param {number} right @param {TraceEvent} event @param {string} [words] */
  addTarget(left, right, event, words = undefined) {
    this.chart.targets.push({ left, right, top: this.top, bottom: this.top + ROW_HEIGHT, event, words });
  }

  /** @param {string} style @param {string} edge @param {number} left @param {number} right */
  bar(style, edge, left, right) {
    const inset = right - left > 5 ? 0.5 : 0;
    if (inset > 0) this.pen.box(edge, left, this.top + 2, right - left, ROW_HEIGHT - 4);
    this.pen.box(style, left + inset, this.top + 2.5, right - left - 2 * inset, ROW_HEIGHT - 5);
  }

  /** @param {number} from @param {number} to Both are positions. */
  extent(from, to) {
    const left = Math.max(this.view.x(from), LABEL_WIDTH - 2);
    return [left, Math.max(Math.min(this.view.x(to), this.view.width), left + 2)];
  }

  drawBars() {
    const { view, row, chart } = this;
    let [covered, mixed] = [-Infinity, false];
    /** @type {Stretch[]} */
    const narrowRuns = [];
    const first = firstWhere(row.bars.length, (n) => view.position(row.bars[n].to) >= view.from);
    for (let place = first; place < row.bars.length && view.position(row.bars[place].from) <= view.to; ++place) {
      const bar = row.bars[place];
      const [left, right] = this.extent(view.position(bar.from), view.position(bar.to));
      if (right < covered + 1) {
        mixed = mixed || bar.style !== row.bars[place - 1].style;
        continue;
      }
      // The colour of any one of many bars on a pixel would mislead.
      const style = mixed && right - left < 3 ? "many" : bar.style;
      [covered, mixed] = [right, false];
      this.bar(style, bar.job && bar.job === chart.selected?.job ? "ink" : "faint", left, right);
      this.addTarget(left, right, view.events[bar.from], bar.label);
      const run = narrowRuns[narrowRuns.length - 1];
      if (right - left > NARROW_BAR) this.wideBars.push({ left, right, first: place, last: place });
      else if (run && left <= run.right + 1) Object.assign(run, { right, last: place });
      else narrowRuns.push({ left, right, first: place, last: place });
    }
    if (row.sort === "state") this.joinStates(narrowRuns);
  }

  /**
   * A state that changes often, such as that of a stage in motion, gets one label for many bars.
   * @param {Stretch[]} runs
   */
  joinStates(runs) {
    for (const run of runs.filter(({ left, right }) => right - left > 3 * NARROW_BAR)) {
      this.pen.box("state", run.left + 1, this.top + 2.5, run.right - run.left - 2, ROW_HEIGHT - 8);
      this.wideBars.push(run);
    }
  }

  drawLastingFaults() {
    let [lastLeft, lastRight] = [-Infinity, -Infinity];
    for (const fault of this.row.lasting) {
      const [from, to] = [this.view.position(fault.at), this.view.endOf(fault)];
      if (from > this.view.to) break;
      const [left, right] = this.extent(from, to);
      if (to < this.view.from || (left < lastLeft + 1 && Math.abs(right - lastRight) < 1)) continue;
      [lastLeft, lastRight] = [left, right];
      this.bar("outage", "fault", left, right);
      this.addTarget(left, right, fault);
      if (from < this.view.from) this.faultFromBefore = fault;
    }
  }

  drawMarks() {
    const spots = spotsOf(this.row, this.view, this.pen, (event) => this.chart.emphasis(event));
    const isSparse = spots.length * 2 * MARK_WIDTH < this.view.plotWidth;
    const shown = spots.filter(
      (spot) => this.glyphOf(spot) || spot.steps.length > 0 || this.chart.emphasis(spot.event),
    );
    const prominent = new Set(shown);
    for (const spot of isSparse ? spots : []) {
      if (prominent.has(spot)) continue;
      this.pen.box("faint", spot.x - 1, this.top + ROW_HEIGHT - 5, 2, 3);
      this.addTarget(spot.left, spot.right, spot.event);
    }
    if (this.faultFromBefore) {
      const end = Math.min(shown[0]?.left ?? Infinity, this.view.width);
      this.pen.write(this.faultFromBefore.text, "fault", LABEL_WIDTH + 6, this.middle, end - LABEL_WIDTH - 10);
    }
    shown.forEach((spot, place) => {
      const end = this.drawWords(spot, shown[place + 1]?.left ?? this.view.width);
      this.drawSpot(spot);
      this.taken.push({ left: spot.left - 2, right: Math.max(end, spot.right + 2) });
    });
    for (const bar of this.wideBars) this.drawBarWords(bar);
  }

  /** @param {Spot} spot */
  glyphOf({ event }) {
    return this.row.sort === "shared" ? "■" : MARKS[event.topic].glyph;
  }

  /** @param {Spot} spot */
  drawSpot(spot) {
    const { pen, middle } = this;
    const { x, left, right, event, steps } = spot;
    const emphasis = this.chart.emphasis(event);
    if (emphasis > 0) {
      pen.box(emphasis > 1 ? "ink" : "fault", left - 3, middle - 10, right - left + 6, 20);
      pen.box("chosen", left - 2, middle - 9, right - left + 4, 18);
    }
    if (steps.length > 0) {
      pen.pill(inkOf(event), left, right, middle, STEP_RADIUS);
      pen.writeCentred(stepNumbers(steps), "paper", (left + right) / 2, middle + 1, true);
    } else {
      pen.writeCentred(this.glyphOf(spot) || "•", this.row.sort === "shared" ? "ink" : inkOf(event), x, middle);
    }
    this.addTarget(left, right, event);
  }

  /**
   * Gives where they end.
   * @param {Spot} spot @param {number} limit
   */
  drawWords(spot, limit) {
    const onBar = this.row.bars.length > 0;
    let x = spot.right + 5;
    for (const { event, words } of wordsOf(this.row, spot)) {
      const halo = this.row.lasting.length === 0 && !this.wideBars.some((bar) => bar.left < limit && bar.right > x);
      const style = onBar || this.row.sort === "shared" ? "ink" : inkOf(event);
      const width = this.pen.write(words, style, x, this.middle, limit - x - 4, { halo, bold: onBar });
      if (width === 0) break;
      this.addTarget(x - 4, x + width + 4, event);
      x += width + 8;
    }
    return x - 4;
  }

  /**
   * They go in the first gap between marks that has room for them, or else in the widest.
   * @param {Stretch} stretch
   */
  drawBarWords({ left, right, first, last }) {
    const fields = this.row.sort === "state" ? fieldsOf(this.row, last, first - 1) : [];
    const changed = fields.filter((field) => field.changed && field.label !== "");
    const news = [...(last > first ? [`${last - first + 1} changes`] : []), ...changed.map(changeText)].join(", ");
    const unchanged = fields.filter((field) => !changed.includes(field));
    const rest = news ? unchanged.map(fieldText).join(", ") : this.row.bars[last].label;
    const wanted = this.pen.measure((news || rest).slice(0, 300), news !== "");

    let [best, start] = [{ x: 0, room: 0 }, left];
    for (const next of [...this.taken.filter((it) => it.right > left && it.left < right), { left: right, right }]) {
      const room = next.left - start - 10;
      if (room > best.room && best.room < wanted) best = { x: start + 6, room };
      start = Math.max(start, next.right);
    }
    const used = news ? this.pen.write(news, "ink", best.x, this.middle, best.room, { bold: true }) + 10 : 0;
    if (!news || wanted <= best.room)
      this.pen.write(rest, news ? "faint" : "ink", best.x + used, this.middle, best.room - used);
  }
}
