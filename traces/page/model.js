// Turns the page's data into rows of bars and marks. An event's `at` is its place among the events on this page.
"use strict";

/**
 * @typedef {object} PageData What src/export/timeline.cpp writes. Texts are given as indexes into `strings`.
 * @property {boolean} simulated
 * @property {number} first The trace's index of the first event here.
 * @property {string[]} strings
 * @property {number[][]} events Each is [time, job or -1, when, kind, topic, what, name, text, hex, phase, value].
 * @property {number[][]} jobs Each is [name, lane, phase, number, parent or -1, is a resident, holds a slot].
 * @property {number[][]} lanes Each is [name, slots or 0].
 * @property {[number, string, string, string][]} leadUp Each is [index, when, job, what].
 * @property {[string, string][]} facts
 *
 * @typedef {object} TraceEvent
 * @property {number} at
 * @property {number} time
 * @property {string} when
 * @property {Job | undefined} job
 * @property {string} kind
 * @property {string} topic
 * @property {string} what
 * @property {string} name Of its device, of what it waits for, and so on.
 * @property {string} text
 * @property {string} hex
 * @property {string} phase Of its job, afterwards.
 * @property {number} value
 *
 * @typedef {object} Job
 * @property {string} name
 * @property {string} title
 * @property {string} lane
 * @property {number} parent
 * @property {boolean} resident
 * @property {string} phase Empty until it is submitted.
 * @property {boolean} holds
 * @property {number} attempt
 * @property {Bar[]} bars
 * @property {string} [awaits] What it touches when it next resumes.
 * @property {Row} [row]
 * @property {Row} [slot]
 *
 * @typedef {{from: number, to: number, style: string, label: string, job?: Job, open: boolean}} Bar
 * @typedef {{label: string, depth: number, heading: boolean, bars: Bar[], marks: TraceEvent[], shared?: boolean}} Row
 */

/** With more jobs than this, jobs of one name share rows. */
const MOST_JOBS_WITH_OWN_ROWS = 24;
/** A wider lane shows a count in place of its slots. */
const MOST_SLOT_ROWS = 8;

/** @type {Record<string, string>} Which of a device's rows each kind of event is on, in the order of the rows. */
const DEVICE_ROWS = {
  "status-changed": "status",
  called: "calls",
  "call-ended": "calls",
  sent: "host sent",
  connected: "host sent",
  disconnected: "host sent",
  listening: "host sent",
  arrived: "host received",
  read: "host received",
  discarded: "host received",
  "line-changed": "the wire",
  "wire-trouble": "the wire",
  "device-received": "at the device",
  "device-replied": "at the device",
  "device-state": "true state",
  "fault-fired": "faults",
};

/** @type {(label: string, depth?: number) => Row} */
const newRow = (label, depth = 0) => ({ label, depth, heading: false, bars: [], marks: [] });

/**
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => V} make
 * @returns {V}
 */
function entryOf(map, key, make) {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/**
 * The first place in [0, size] for which `reached` holds, if it then holds for all later ones.
 * @param {number} size
 * @param {(place: number) => boolean} reached
 */
function firstWhere(size, reached) {
  let low = 0;
  for (let high = size; low < high;) {
    const middle = (low + high) >> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Rows that are used again once they are free. */
class RowPool {
  /** @param {(count: number) => string} label */
  constructor(label) {
    this.label = label;
    /** @type {Row[]} */ this.rows = [];
    /** @type {Row[]} */ this.free = [];
  }

  take() {
    return this.free.pop() ?? this.rows[this.rows.push(newRow(this.label(this.rows.length + 1))) - 1];
  }
}

class Lane {
  /** @param {string} name @param {number} width */
  constructor(name, width) {
    this.showsSlots = width > 0 && width <= MOST_SLOT_ROWS;
    this.bounded = width > 0;
    this.slots = new RowPool((slot) => `${name} · slot ${slot} of ${width}`);
    this.active = { count: 0, row: newRow(`${name} · ${width > 0 ? `${width} slots` : "no bound"}`) };
    this.queued = { count: 0, row: newRow(`${name} · queue`) };
  }
}

class Model {
  /** @param {PageData} data */
  constructor(data) {
    const text = data.strings;
    /** @type {Job[]} */
    this.jobs = data.jobs.map(([name, lane, phase, number, parent, resident, holds]) => ({
      name: text[name],
      title: `${text[name]}#${number}`,
      lane: text[lane],
      parent,
      resident: resident === 1,
      phase: text[phase],
      holds: holds === 1,
      attempt: 0,
      bars: [],
    }));
    /** @type {TraceEvent[]} */
    this.events = data.events.map(([time, job, when, kind, topic, what, name, words, hex, phase, value], at) => ({
      at,
      time,
      when: text[when],
      job: this.jobs[job],
      kind: text[kind],
      topic: text[topic],
      what: text[what],
      name: text[name],
      text: text[words],
      hex: text[hex],
      phase: text[phase],
      value,
    }));
    this.lanes = new Map(data.lanes.map(([name, width]) => [text[name], new Lane(text[name], width)]));
    /** @type {Map<string, Map<string, Row>>} */ this.devices = new Map();
    /** @type {Map<string, RowPool>} */ this.jobPools = new Map();
    /** @type {Map<string, Row>} */ this.objects = new Map();
    this.runtime = newRow(data.simulated ? "scenario and runtime" : "runtime");

    // Jobs that were under way before the first event here.
    for (const job of this.events.length > 0 ? this.jobs : []) {
      const { phase, holds } = job;
      Object.assign(job, { phase: "", holds: false });
      if (phase !== "") this.moveJob(job, phase, holds, 0);
    }
    for (const event of this.events) this.place(event);
    this.rows = this.arrange();
  }

  /** @param {TraceEvent} event */
  place(event) {
    const job = event.job;
    if (job) {
      if (event.kind === "attempt-started") job.attempt = event.value;
      if (event.kind === "body-ended" && job.phase === "running" && !event.what.endsWith("succeeded")) {
        job.bars[job.bars.length - 1].label += event.what.slice(event.what.indexOf(":"));
      }
      const holds = (job.holds || event.kind === "admitted") && event.phase !== "settled";
      this.moveJob(job, event.phase, holds, event.at);
      job.row?.marks.push(event);
      const object = job.awaits;
      if (event.kind === "waiting") job.awaits = event.name;
      if (event.kind === "resumed" && object)
        entryOf(this.objects, object, () => ({ ...newRow(object), shared: true })).marks.push(event);
    }
    const facet = DEVICE_ROWS[event.kind];
    if (facet) {
      const rows = entryOf(this.devices, event.name, () => new Map());
      const row = entryOf(rows, facet, () => newRow(`${event.name} · ${facet}`));
      if (facet === "status" || facet === "true state") this.nextBar(row, event.at, "state", event.text);
      else row.marks.push(event);
    } else if (!job) {
      this.runtime.marks.push(event);
    }
  }

  /**
   * Ends the row's open bar and, given a style, starts another.
   * @param {Row} row @param {number} at @param {string} [style] @param {string} [label] @param {Job} [job]
   */
  nextBar(row, at, style, label = "", job = undefined) {
    const last = row.bars[row.bars.length - 1];
    if (last?.open) Object.assign(last, { to: at, open: false });
    if (style) row.bars.push({ from: at, to: this.events.length - 1, style, label, job, open: true });
  }

  /** @param {Job} job @param {string} phase @param {boolean} holds @param {number} at */
  moveJob(job, phase, holds, at) {
    this.moveInLane(job, phase, holds, at);
    job.holds = holds;
    if (phase === job.phase) return;
    const shares = this.jobs.length > MOST_JOBS_WITH_OWN_ROWS && !job.resident;
    const pool = shares ? entryOf(this.jobPools, job.name, () => new RowPool(() => job.name)) : undefined;
    job.row = job.row ?? pool?.take() ?? newRow(job.title);
    job.phase = phase;
    if (phase === "ready" || phase === "settled") {
      this.nextBar(job.row, at);
      if (phase === "settled") pool?.free.push(job.row);
      return;
    }
    const words = phase === "running" && job.attempt > 0 ? `attempt ${job.attempt}` : phase;
    this.nextBar(job.row, at, phase, shares ? `${job.title.slice(job.name.length)} ${words}` : words, job);
    job.bars.push(job.row.bars[job.row.bars.length - 1]);
  }

  /** @param {Job} job @param {string} phase @param {boolean} holds @param {number} at */
  moveInLane(job, phase, holds, at) {
    const lane = this.lanes.get(job.lane);
    if (!lane) return;
    /** @type {(gauge: {count: number, row: Row}, was: boolean, is: boolean, style: string, noun: string) => void} */
    const count = (gauge, was, is, style, noun) => {
      if (was === is) return;
      gauge.count += is ? 1 : -1;
      this.nextBar(gauge.row, at, gauge.count > 0 ? style : undefined, `${gauge.count} ${noun}`);
    };
    /** @type {(phase: string) => boolean} */
    const alive = (phase) => phase !== "" && phase !== "settled";
    count(lane.queued, job.phase === "queued", phase === "queued", "queued", "queued");
    if (!lane.showsSlots) {
      count(
        lane.active,
        lane.bounded ? job.holds : alive(job.phase),
        lane.bounded ? holds : alive(phase),
        "held",
        "active",
      );
    } else if (holds && !job.holds) {
      job.slot = lane.slots.take();
      this.nextBar(job.slot, at, "held", job.title, job);
    } else if (!holds && job.holds && job.slot) {
      this.nextBar(job.slot, at);
      lane.slots.free.push(job.slot);
    }
  }

  /** Each job's own row, beneath its parent's. */
  familyRows() {
    /** @type {(parent: number, depth: number) => Row[]} */
    const beneath = (parent, depth) =>
      this.jobs.flatMap((job, place) => {
        if (job.parent !== parent) return [];
        if (!job.row || job.resident) return beneath(place, depth);
        return [Object.assign(job.row, { depth }), ...beneath(place, depth + 1)];
      });
    return beneath(-1, 0);
  }

  arrange() {
    const facets = [...new Set(Object.values(DEVICE_ROWS))];
    /** @type {(resident: boolean) => Row[]} */
    const deviceRows = (resident) =>
      [...this.devices.values()].flatMap((rows) =>
        facets.flatMap((facet) =>
          rows.has("status") && (facet === "status" || facet === "calls")
            ? (resident && rows.get(facet)) || []
            : (!resident && rows.get(facet)) || [],
        ),
      );
    /** @type {(label: string, rows: Row[]) => Row[]} */
    const section = (label, rows) => {
      const used = rows.filter((row) => row.bars.length + row.marks.length > 0);
      return used.length > 0 ? [{ ...newRow(label), heading: true }, ...used] : [];
    };
    const shared = [...this.jobPools.values()].flatMap((pool) => pool.rows);
    const contended = [...this.objects.values()].filter(
      ({ label, marks }) => !this.devices.has(label) && marks.some(({ job }) => job !== marks[0].job),
    );
    return [
      ...section("Devices", deviceRows(false)),
      ...section("Residents", [...deviceRows(true), ...this.jobs.flatMap((job) => (job.resident && job.row) || [])]),
      ...section("Jobs", [this.runtime, ...(this.jobs.length > MOST_JOBS_WITH_OWN_ROWS ? shared : this.familyRows())]),
      ...section("Touched by several jobs", contended),
      ...section(
        "Lanes",
        [...this.lanes.values()].flatMap((lane) => [...lane.slots.rows, lane.active.row, lane.queued.row]),
      ),
    ];
  }

  /**
   * What every device and resident last said of itself, up to that event.
   * @param {number} at
   * @returns {[string, string][]}
   */
  statesAt(at) {
    return [...this.devices.values()]
      .flatMap((rows) => [...rows.values()])
      .flatMap((row) => {
        const bar = row.bars[firstWhere(row.bars.length, (place) => row.bars[place].from > at) - 1];
        return bar ? [/** @type {[string, string]} */ ([row.label, bar.label])] : [];
      });
  }
}
