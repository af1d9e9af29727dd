// The stretch of the run that the chart shows. A position is a time, or on the other axis an event's `at`.
"use strict";

const LABEL_WIDTH = 230;

class View {
  /**
   * @param {TraceEvent[]} events
   */
  constructor(events) {
    this.events = events;
    this.byTime = true;
    this.from = 0;
    this.to = 1;
    /** Of the whole chart, which sets it. */
    this.width = 0;
    this.moved = () => {};
  }

  get plotWidth() {
    return Math.max(100, this.width - LABEL_WIDTH);
  }

  /** @param {number} at It may lie past the last event. */
  position(at) {
    const place = Math.min(at, this.events.length - 1);
    return this.byTime ? (this.events[place]?.time ?? 0) : place;
  }

  /**
   * The position at which a lasting fault ends, or else that of the run's end.
   * @param {TraceEvent} fault
   */
  endOf(fault) {
    if (fault.end) return this.position(fault.end.at);
    const time = lastsUntil(fault);
    if (this.byTime) return Math.min(time, this.position(Infinity));
    return this.position(firstWhere(this.events.length, (at) => this.events[at].time >= time));
  }

  /** @param {number} position */
  x(position) {
    return LABEL_WIDTH + ((position - this.from) / (this.to - this.from)) * this.plotWidth;
  }

  /** @param {TraceEvent} event */
  xOf(event) {
    return this.x(this.byTime ? event.time : event.at);
  }

  /** @param {number} x */
  positionAt(x) {
    return this.from + ((x - LABEL_WIDTH) / this.plotWidth) * (this.to - this.from);
  }

  /** @param {TraceEvent} event */
  has(event) {
    return this.position(event.at) >= this.from && this.position(event.at) <= this.to;
  }

  /** The first and last events in view. If there are none, these are the one after it and the one before it. */
  ends() {
    const count = this.events.length;
    return {
      first: firstWhere(count, (at) => this.position(at) >= this.from),
      last: firstWhere(count, (at) => this.position(at) > this.to) - 1,
    };
  }

  /**
   * It keeps a part of the run in view.
   * @param {number} from @param {number} to
   */
  set(from, to) {
    const [start, end] = [this.position(0), this.position(Infinity)];
    const length = Math.max(Math.min(to - from, (end - start) * 2 + 20), 8, end * 1e-13);
    this.from = clamp((from + to - length) / 2, start - length * 0.9, end - length * 0.1);
    this.to = this.from + length;
    this.moved();
  }

  /**
   * It leaves room on the right for the last event's words.
   * @param {number} first @param {number} last
   */
  show(first, last) {
    const length = Math.max(this.position(last) - this.position(first), 10);
    this.set(this.position(first) - length * 0.03, this.position(first) + length * 1.2);
  }

  /**
   * It keeps the same events in view.
   * @param {boolean} byTime
   */
  setAxis(byTime) {
    if (byTime === this.byTime) return;
    const { first, last } = this.ends();
    this.byTime = byTime;
    this.show(Math.max(0, Math.min(first, last)), Math.max(first, last));
  }

  /** @param {number} factor @param {number} fixed This position stays where it is. */
  zoom(factor, fixed) {
    this.set(fixed - (fixed - this.from) / factor, fixed + (this.to - fixed) / factor);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.set(this.positionAt(LABEL_WIDTH + pixels), this.positionAt(LABEL_WIDTH + this.plotWidth + pixels));
  }

  /**
   * Centres the event, unless it is in view and clear of the edges.
   * @param {TraceEvent} event
   */
  reveal(event) {
    const x = this.xOf(event);
    if (x < LABEL_WIDTH + 8 || x > this.width - 8) this.pan(x - LABEL_WIDTH - this.plotWidth / 2);
  }

  /**
   * @param {number} firstIndex That of the page's first event.
   * @returns {{x: number, label: string}[]}
   */
  ticks(firstIndex) {
    const rough = Math.max(1, ((this.to - this.from) * 110) / this.plotWidth);
    const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough) ?? rough;
    const offset = this.byTime ? 0 : firstIndex;
    const first = Math.max(0, Math.ceil((this.from + offset) / step));
    return Array.from({ length: Math.max(0, Math.floor((this.to + offset) / step) - first + 1) }, (_, n) => {
      const value = (first + n) * step;
      return { x: Math.round(this.x(value - offset)), label: this.byTime ? timeText(value, step) : String(value) };
    });
  }
}
