// Reads the page's data into jobs, events and the steps of the explanation. An event's `at` is its place among the
// events on this page, and its `index` is its place in the trace.
"use strict";

/**
 * @typedef {object} PageData What src/export/page_data.cpp writes. Numbers stand for texts in `strings`.
 * @property {boolean} simulated
 * @property {number} first The index of the first event here.
 * @property {number} earlierFaults How many fired before it.
 * @property {string[]} strings
 * @property {number[][]} events Each is [time, job or -1, when, kind, topic, what, name, text, hex, phase, value, code,
 *   whether the name is a device's].
 * @property {number[][]} jobs Each is [name, lane, phase, number, parent or -1, is in the background, holds a slot].
 * @property {number[][]} lanes Each is [name, slots or 0].
 * @property {number[][]} earlier The last state or status of each device before the first event: [kind, name, text].
 * @property {string[]} story
 * @property {[number, number, number[], string, string, string][]} steps Each is [index, times, causes, when, job, what].
 * @property {string[]} whatIf
 * @property {[string, string][]} facts
 *
 * @typedef {object} TraceEvent
 * @property {number} at
 * @property {number} index
 * @property {number} time
 * @property {string} when
 * @property {Job | undefined} job
 * @property {string} kind
 * @property {string} topic
 * @property {string} what
 * @property {string} name Of its device, of what it waits for, and so on.
 * @property {boolean} atDevice
 * @property {string} text
 * @property {string} hex
 * @property {string} phase Of its job, afterwards.
 * @property {number} value
 * @property {number} code
 * @property {Row | undefined} row Where to look for it: its device's row, or else its job's.
 * @property {Step | undefined} step
 * @property {TraceEvent} [end] Of a fault, if the trace records that.
 *
 * @typedef {object} Job
 * @property {string} name
 * @property {number} number
 * @property {string} title
 * @property {string} lane
 * @property {number} parent
 * @property {boolean} background It is a resident, a guest's thread, or work of the runtime's own.
 * @property {string} phase Empty until it is submitted.
 * @property {boolean} holds
 * @property {number} attempt
 * @property {Bar[]} bars
 * @property {string} [awaits] What it touches when it next resumes.
 * @property {Row} [row]
 * @property {Row} [slot]
 *
 * @typedef {object} Step
 * @property {number} number From 1.
 * @property {number} index
 * @property {number} times
 * @property {Step[]} causes
 * @property {string} when
 * @property {string} job
 * @property {string} what
 * @property {TraceEvent | undefined} event A page that has only a part of its trace may lack it.
 */

// Traces store the numbers of <sluice/event.hpp>, so these do not change.
const OUTCOME = { succeeded: 0, timedOut: 1, cancelled: 2 };
const MARK_CAUSE = { total: 4, cleanupLimit: 7 };
const FAULT_SPAN = { length: 1 };

/**
 * The time until which a fault lasts or delays something. It is infinite if the fault never ends.
 * @param {TraceEvent} fault
 */
function lastsUntil({ end, code, time, value }) {
  return end?.time ?? (code > FAULT_SPAN.length ? Infinity : time + value);
}

/** @type {(event: TraceEvent) => boolean} */
const isLastingFault = (event) => event.kind === "fault-fired" && lastsUntil(event) > event.time;

class Run {
  /** @param {PageData} data */
  constructor(data) {
    const text = data.strings;
    this.simulated = data.simulated;
    this.first = data.first;
    this.facts = data.facts;
    this.story = data.story;
    this.whatIf = data.whatIf;
    this.lanes = data.lanes.map(([name, width]) => ({ name: text[name], width }));
    this.earlier = data.earlier.map(([kind, name, words]) => ({
      kind: text[kind],
      name: text[name],
      text: text[words],
    }));
    /** @type {Job[]} */
    this.jobs = data.jobs.map(([name, lane, phase, number, parent, background, holds]) => ({
      name: text[name],
      number,
      title: `${text[name]}#${number}`,
      lane: text[lane],
      parent,
      background: background === 1,
      phase: text[phase],
      holds: holds === 1,
      attempt: 0,
      bars: [],
    }));
    /** @type {TraceEvent[]} */
    this.events = data.events.map(
      ([time, job, when, kind, topic, what, name, words, hex, phase, value, code, atDevice], at) => ({
        at,
        index: data.first + at,
        time,
        when: text[when],
        job: this.jobs[job],
        kind: text[kind],
        topic: text[topic],
        what: text[what],
        name: text[name],
        atDevice: atDevice === 1,
        text: text[words],
        hex: text[hex],
        phase: text[phase],
        value,
        code,
        row: undefined,
        step: undefined,
      }),
    );
    /** @type {Step[]} */
    this.steps = [];
    for (const [index, times, causeIndexes, when, job, what] of data.steps) {
      const causes = this.steps.filter((step) => causeIndexes.includes(step.index));
      const step = { number: this.steps.length + 1, index, times, causes, when, job, what, event: this.event(index) };
      this.steps.push(step);
      if (step.event) step.event.step = step;
    }
    this.failure = this.steps[this.steps.length - 1]?.event;
    this.faults = this.events.filter(({ kind }) => kind === "fault-fired");
    for (const end of this.events.filter(({ kind }) => kind === "fault-ended")) {
      const fault = this.faults[end.value - 1 - data.earlierFaults];
      if (fault && fault.at < end.at) fault.end = end;
    }
  }

  /** @param {number} index @returns {TraceEvent | undefined} */
  event(index) {
    return this.events[index - this.first];
  }

  /** The steps and the faults up to the failure, in order. */
  leadUp() {
    const end = this.failure?.at ?? -1;
    const faults = this.faults.filter(({ at, step }) => at < end && !step);
    return [...faults, ...this.steps.flatMap(({ event }) => event ?? [])].sort((one, other) => one.at - other.at);
  }
}
