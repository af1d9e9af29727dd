// The panel that shows one event, with its job and the state of every device at that moment.
"use strict";

const HELP = [
  "Click a bar, a mark or a line for its details.",
  "Drag to move, use Ctrl+wheel to zoom, and press ← or → to step through the events.",
];

/**
 * What changed at this very instant is marked, and comes first.
 * @param {Model} model @param {TraceEvent} event
 */
function stateTable(model, event) {
  const states = model.devices.statesAt(event.at).map(({ row, since, fields }) => {
    const isFresh = model.run.events[since].time === event.time;
    // A field that is no longer listed is worth a mention only as it goes.
    const listed = fields.filter((field) => !field.gone || isFresh);
    const parts = listed.map((field, place) => {
      const text = isFresh && field.changed ? element("mark", "", changeText(field)) : fieldText(field);
      return element("span", "field", text, place + 1 < listed.length ? ", " : "");
    });
    const value = element("span", "", ...parts);
    return { title: rowTitle(row), value, changed: isFresh && fields.some((field) => field.changed) };
  });
  states.sort((one, other) => Number(other.changed) - Number(one.changed));
  return states.length > 0 ? pairTable(states.map(({ title, value }) => [title, value])) : undefined;
}

/**
 * A job's lane, its parent, and its phases around that event.
 * @param {Run} run @param {Job} job @param {number} at
 */
function jobTable(run, job, at) {
  const first = Math.max(0, firstWhere(job.bars.length, (place) => job.bars[place].to >= at) - 10);
  /** @type {[string, string][]} */
  const facts = [
    ["lane", job.lane],
    ["submitted by", run.jobs[job.parent]?.title ?? ""],
  ];
  for (const bar of job.bars.slice(first, first + 20)) {
    facts.push([`${run.events[bar.from].when} to ${bar.open ? "the end" : run.events[bar.to].when}`, bar.label]);
  }
  return pairTable(facts.filter(([, value]) => value !== ""));
}

/** @param {Run} run @param {TraceEvent} event */
function placeText(run, event) {
  const place = `Event ${event.index}, at ${event.when}${event.job ? `, in ${event.job.title}` : ""}`;
  if (!isLastingFault(event)) return place;
  const end = lastsUntil(event);
  return `${place}. It lasts ${end > run.events[run.events.length - 1].time ? "past the last event" : `until ${timeText(end)}`}.`;
}

/** @param {Model} model @param {TraceEvent | undefined} event */
function detailsOf(model, event) {
  if (!event) return HELP.map((line) => element("p", "aside", line));
  const failed = event.kind === "failed";
  const heading = failed ? "The run failed here" : shortened(event.what);
  const parts = [
    element("h2", event.topic === "routine" ? "" : event.topic, heading),
    element("div", "aside", placeText(model.run, event)),
  ];
  /** @type {(title: string, body: HTMLElement | undefined) => void} */
  const add = (title, body) => void (body && parts.push(element("h3", "", title), body));
  if (event.hex) {
    /** @type {[string, string][]} */
    const forms = Object.entries({ text: event.text, hex: event.hex });
    add("Bytes", pairTable(forms));
  } else if (event.text && (failed || !heading.includes(event.text))) {
    add(failed ? "What broke" : event.kind === "waiting" ? "Source line" : "Text", element("pre", "", event.text));
  }
  add("Devices at this moment", stateTable(model, event));
  if (event.job) add(`The job ${event.job.title}`, jobTable(model.run, event.job, event.at));
  return parts;
}
