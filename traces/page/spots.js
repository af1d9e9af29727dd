// Gathers a row's marks into spots that do not overlap, and finds the words for each.
"use strict";

/**
 * @typedef {object} Spot
 * @property {number} x
 * @property {number} left
 * @property {number} right
 * @property {TraceEvent} event The one that matters most.
 * @property {TraceEvent[]} events The first few.
 * @property {Step[]} steps With any, the spot is drawn as their numbers.
 */

const MARK_WIDTH = 12;
const STEP_RADIUS = 8;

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

/** @type {(event: TraceEvent) => string} */
const inkOf = ({ topic }) => (MARKS[topic].glyph ? topic : "faint");

/** @param {Step[]} steps */
function stepNumbers(steps) {
  const numbers = steps.map(({ number }) => number);
  return numbers.length > 3 ? `${numbers[0]}…${numbers[numbers.length - 1]}` : numbers.join(",");
}

/**
 * @param {Row} row
 * @param {View} view
 * @param {Pen} pen
 * @param {(event: TraceEvent) => number} emphasis More than 0 for an event that is selected or was searched for.
 */
function spotsOf(row, view, pen, emphasis) {
  const marks = row.marks;
  /** @type {Spot[]} */
  const spots = [];
  let [reach, bestRank] = [-Infinity, 0];
  const first = firstWhere(marks.length, (n) => view.position(marks[n].at) >= view.from);
  for (let place = first; place < marks.length; ++place) {
    const event = marks[place];
    const x = view.xOf(event);
    if (x > view.width) break;
    const step = event.row === row ? event.step : undefined;
    const boost = emphasis(event) * 20 + (step ? 10 : 0);
    // A state is shown by its bar, and a job's traffic has rows of its own.
    if (boost === 0 && (row.sort === "state" || (row.sort === "job" && event.row !== row && view.byTime))) continue;

    const rank = boost + MARKS[event.topic].rank;
    let spot = spots[spots.length - 1];
    if (step ? !spot || x - STEP_RADIUS >= spot.right : x >= reach) {
      spot = { x, left: x - MARK_WIDTH / 2, right: x + MARK_WIDTH / 2, event, events: [], steps: [] };
      spots.push(spot);
      [reach, bestRank] = [x + MARK_WIDTH, rank];
    }
    if (rank > bestRank) [spot.event, bestRank] = [event, rank];
    if (spot.steps.length === 0 && (step || spot.event === event)) {
      Object.assign(spot, { x, left: x - (step ? STEP_RADIUS : MARK_WIDTH / 2), right: x + MARK_WIDTH / 2 });
    }
    if (step) {
      spot.steps.push(step);
      spot.right = spot.left + Math.max(2 * STEP_RADIUS, pen.measure(stepNumbers(spot.steps), true) + 6);
      reach = spot.right + MARK_WIDTH / 2;
    }
    if (spot.events.length < 8) spot.events.push(event);
  }
  return spots;
}

/**
 * The words beside a spot, each with the event that it is of.
 * @param {Row} row @param {Spot} spot
 * @returns {{event: TraceEvent, words: string}[]}
 */
function wordsOf(row, spot) {
  if (row.sort === "state" || (row.sort === "job" && spot.steps.length === 0)) return [];
  const steps = spot.steps.flatMap(({ event }) => event ?? []);
  const events = steps.length > 0 ? steps : spot.events;
  const arrived = events.some(({ kind }) => kind === "arrived");
  /** @type {(event: TraceEvent) => string} */
  const words = (event) => {
    if (row.sort === "shared") return event.job?.title ?? "";
    if (event.kind === "failed") return `failed: ${event.name}`;
    if (!event.step && (!MARKS[event.topic].glyph || (event.kind === "read" && arrived))) return "";
    if (event.kind === "connected") return event.kind;
    if (event.kind === "read" || event.kind === "discarded") return `${event.kind} ${event.text}`;
    if (event.kind === "fault-struck") return `struck ${event.text}`;
    if (event.kind === "fault-ended") return `${event.text} ends`;
    if (event.kind === "device-replied") return `→ ${event.text}`;
    const isOwnRow = event.atDevice || event.kind === "printed";
    if (isOwnRow && event.kind !== "disconnected" && row.sort !== "job") return event.text || event.what;
    return event.what.startsWith(`${row.name} `) ? event.what.slice(row.name.length + 1) : event.what;
  };
  const all = events.map((event) => ({ event, words: words(event) }));
  return all.filter((one) => one.words !== "" && one === all.find((other) => other.words === one.words));
}
