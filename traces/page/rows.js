// What a row is, and the rows of lanes.
"use strict";

/**
 * @typedef {object} Bar
 * @property {number} from The `at` of its first event.
 * @property {number} to
 * @property {string} style
 * @property {string} label
 * @property {boolean} open
 * @property {Job} [job]
 *
 * @typedef {object} Row
 * @property {string} name
 * @property {string} suffix It follows the name, and is kept when a long name is cut.
 * @property {"heading" | "events" | "job" | "state" | "shared" | "lane"} sort
 * @property {number} depth
 * @property {Bar[]} bars In order, and without overlaps.
 * @property {TraceEvent[]} marks
 * @property {TraceEvent[]} lasting Those of the marks that are faults with a length.
 */

/** A wider lane shows a count in place of its slots. */
const MOST_SLOT_ROWS = 8;

/** @type {(sort: Row["sort"], name: string, suffix?: string) => Row} */
const newRow = (sort, name, suffix = "") => ({ sort, name, suffix, depth: 0, bars: [], marks: [], lasting: [] });

/** @type {(row: Row) => string} */
const rowTitle = (row) => row.name + row.suffix;

/** @param {Row} row @param {number} at */
function endBar(row, at) {
  const last = row.bars[row.bars.length - 1];
  if (last?.open) Object.assign(last, { to: at, open: false });
}

/**
 * Ends the row's open bar, and starts one that lasts until further notice.
 * @param {Row} row @param {number} at @param {string} style @param {string} label @param {Job} [job]
 */
function startBar(row, at, style, label, job = undefined) {
  endBar(row, at);
  const bar = { from: at, to: Infinity, style, label, job, open: true };
  row.bars.push(bar);
  return bar;
}

/** Rows that are used again once they are free. */
class RowPool {
  /** @param {(count: number) => Row} make */
  constructor(make) {
    this.make = make;
    /** @type {Row[]} */ this.rows = [];
    /** @type {Row[]} */ this.free = [];
  }

  take() {
    return this.free.pop() ?? this.rows[this.rows.push(this.make(this.rows.length + 1)) - 1];
  }
}

/** A row that shows how many jobs are in some condition. */
class Gauge {
  /** @param {Row} row @param {string} style @param {string} noun */
  constructor(row, style, noun) {
    this.row = row;
    this.style = style;
    this.noun = noun;
    this.count = 0;
  }

  /** @param {boolean} was @param {boolean} is @param {number} at */
  update(was, is, at) {
    if (was === is) return;
    this.count += is ? 1 : -1;
    if (this.count > 0) startBar(this.row, at, this.style, `${this.count} ${this.noun}`);
    else endBar(this.row, at);
  }
}

class Lane {
  /** @param {string} name @param {number} width */
  constructor(name, width) {
    this.width = width;
    this.slots = new RowPool((slot) => newRow("lane", name, ` · slot ${slot} of ${width}`));
    this.active = new Gauge(newRow("lane", name, ` · ${width > 0 ? `${width} slots` : "no bound"}`), "held", "active");
    this.queued = new Gauge(newRow("lane", name, " · queue"), "queued", "queued");
  }

  get rows() {
    return [...this.slots.rows, this.active.row, this.queued.row];
  }

  /**
   * The job is about to change to this phase, and to holding a slot or not.
   * @param {Job} job @param {string} phase @param {boolean} holds @param {number} at
   */
  move(job, phase, holds, at) {
    /** @type {(phase: string) => boolean} */
    const alive = (phase) => phase !== "" && phase !== "settled";
    this.queued.update(job.phase === "queued", phase === "queued", at);
    if (this.width === 0) {
      this.active.update(alive(job.phase), alive(phase), at);
    } else if (this.width > MOST_SLOT_ROWS) {
      this.active.update(job.holds, holds, at);
    } else if (holds && !job.holds) {
      job.slot = this.slots.take();
      startBar(job.slot, at, "held", job.title, job);
    } else if (!holds && job.holds && job.slot) {
      endBar(job.slot, at);
      this.slots.free.push(job.slot);
    }
  }
}
