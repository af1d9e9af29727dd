// The rows of ports, devices and residents, and what each says of its state.
"use strict";

/**
 * @typedef {object} Field One part of a state.
 * @property {string} label Empty if the state is not written as "label = value, label = value".
 * @property {string} value
 * @property {boolean} changed
 * @property {boolean} gone The state before had it, and this one does not.
 * @property {string | undefined} was
 */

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
  "fault-struck": "faults",
  "fault-ended": "faults",
};

/** @type {Record<string, string>} The same by topic, for a kind that is not listed above. */
const DEVICE_ROWS_BY_TOPIC = { wire: "the wire", device: "at the device", fault: "faults" };

/** @param {string} state */
function valuesOf(state) {
  /** @type {Map<string, string>} */
  const values = new Map();
  let label = "";
  for (const part of state.split(", ")) {
    const [, name, value] = /^([^=]+?) ?= ?(.*)$/s.exec(part) ?? [];
    // A value may hold a comma.
    if (name === undefined || values.has(name))
      values.set(label, values.has(label) ? `${values.get(label)}, ${part}` : part);
    else values.set((label = name), value);
  }
  return values;
}

/**
 * The state that one bar shows, compared with that of an earlier bar.
 * @param {Row} row @param {number} place @param {number} earlier
 * @returns {Field[]}
 */
function fieldsOf({ bars }, place, earlier = place - 1) {
  const now = valuesOf(bars[place].label);
  const before = valuesOf(bars[Math.max(0, earlier)].label);
  return [...new Set([...now.keys(), ...before.keys()])].map((label) => ({
    label,
    value: now.get(label) ?? "(not listed)",
    changed: now.get(label) !== before.get(label),
    gone: !now.has(label),
    was: before.get(label),
  }));
}

/** @type {(field: Field) => string} */
const fieldText = ({ label, value }) => (label ? `${label} = ${value}` : value);

/** @type {(field: Field) => string} */
const changeText = (field) =>
  field.was === undefined ? fieldText(field) : `${field.label && `${field.label}: `}${field.was} → ${field.value}`;

class DeviceRows {
  /** @param {Run} run */
  constructor(run) {
    /** @type {Map<string, Map<string, Row>>} */ this.devices = new Map();
    /** @type {Set<string>} The names of the background jobs that are residents. */ this.residents = new Set();
    const reporting = new Set(run.earlier.flatMap(({ kind, name }) => (kind === "status-changed" ? name : [])));
    for (const { kind, name, job } of run.events) {
      // A resident holds itself while it starts, which shows one that never gets as far as a status.
      if (kind === "status-changed" || (kind === "held" && job?.background && job.name === name)) reporting.add(name);
    }
    for (const job of run.jobs) if (job.background && reporting.has(job.name)) this.residents.add(job.name);
    for (const { kind, name, text } of run.earlier) startBar(this.row(name, DEVICE_ROWS[kind]), 0, "state", text);
  }

  /** @param {string} name @param {string} facet */
  row(name, facet) {
    const sort = facet === "status" || facet === "true state" ? "state" : "events";
    const rows = entryOf(this.devices, name, () => new Map());
    return /** @type {Row} */ (entryOf(rows, facet, () => newRow(sort, name, ` · ${facet}`)));
  }

  /**
   * Gives the row that took the event, if one did.
   * @param {TraceEvent} event
   */
  place(event) {
    this.followRuntime(event);
    const facet = DEVICE_ROWS[event.kind] ?? (event.atDevice ? DEVICE_ROWS_BY_TOPIC[event.topic] : undefined);
    if (!facet) return undefined;
    const row = this.row(event.name, facet);
    row.marks.push(event);
    if (isLastingFault(event)) row.lasting.push(event);
    if (row.sort === "state") startBar(row, event.at, "state", event.text);
    return row;
  }

  /**
   * A resident reports nothing while it first starts, and cannot report that its runtime has gone.
   * @param {TraceEvent} event
   */
  followRuntime({ kind, at, job }) {
    /** @type {(row: Row) => Bar | undefined} */
    const latest = ({ bars }) => bars[bars.length - 1];
    if (kind === "submitted" && job?.background && this.residents.has(job.name)) {
      const row = this.row(job.name, "status");
      startBar(row, at, "down", latest(row)?.label === "down" ? "down, and starting again" : "starting");
    } else if (kind === "halted" || kind === "stopped") {
      for (const rows of this.devices.values()) {
        const row = rows.get("status");
        if (row && latest(row)?.label !== "down") startBar(row, at, "down", kind === "halted" ? "down" : "stopped");
      }
    }
  }

  /** @param {boolean} ofResidents The status and calls of residents, or else all the other rows. */
  rows(ofResidents) {
    const facets = [...new Set(Object.values(DEVICE_ROWS))];
    return [...this.devices.values()].flatMap((rows) =>
      facets
        .filter((facet) => ofResidents === (rows.has("status") && (facet === "status" || facet === "calls")))
        .flatMap((facet) => rows.get(facet) ?? []),
    );
  }

  /**
   * What every device and resident last said of itself, up to that event.
   * @param {number} at
   */
  statesAt(at) {
    return [...this.devices.values()]
      .flatMap((rows) => [...rows.values()])
      .flatMap((row) => {
        const place = firstWhere(row.bars.length, (n) => row.bars[n].from > at) - 1;
        return place < 0 ? [] : { row, since: row.bars[place].from, fields: fieldsOf(row, place) };
      });
  }
}
