// Finds the events that match a query.
"use strict";

/** The ways in which events and people say it. */
const TIMEOUT_WORDS = /time(?:d ?| |-)?outs?/g;

/** @param {TraceEvent} event */
function isTimeout({ kind, code }) {
  if (kind === "overdue") return true;
  if (kind === "marked") return code >= MARK_CAUSE.total && code <= MARK_CAUSE.cleanupLimit;
  return ["resumed", "refused", "body-ended", "settled"].includes(kind) && code === OUTCOME.timedOut;
}

/**
 * The bytes that a phrase spells, in the form of an event's `hex`. It is empty if the phrase is not hex.
 * @param {string} phrase
 */
function bytesOf(phrase) {
  const digits = phrase.replace(/\b0x|\\x|[ :,]/g, "");
  return /^([0-9a-f]{2})+$/.test(digits) ? digits.replace(/..(?!$)/g, "$& ") : "";
}

class Finder {
  /** @param {TraceEvent[]} events */
  constructor(events) {
    this.events = events;
    /** @type {string[]} All that can be searched of each event. It is made for the first query. */
    this.texts = [];
  }

  /**
   * A query is a phrase, or several with " & " between them, which all have to be in the event.
   * @param {string} query
   */
  find(query) {
    const phrases = query
      .toLowerCase()
      .split(" & ")
      .map((phrase) => phrase.trim())
      .filter((phrase) => phrase !== "")
      .map((words) => ({ words, bytes: bytesOf(words), isTimeout: words.replace(TIMEOUT_WORDS, "") === "" }));
    if (phrases.length === 0) return [];
    if (this.texts.length === 0) {
      this.texts = this.events.map(({ job, what, text }) =>
        `${job?.title ?? ""} ${what}\n${job?.lane ?? ""}\n${text}`.toLowerCase(),
      );
    }
    return this.events.filter((event) =>
      phrases.every((phrase) => {
        const text = this.texts[event.at];
        if (phrase.isTimeout) return isTimeout(event) || text.search(TIMEOUT_WORDS) >= 0;
        return text.includes(phrase.words) || (phrase.bytes !== "" && event.hex.includes(phrase.bytes));
      }),
    );
  }
}

/**
 * The first of the events from that place on, or going backwards the last up to it. It goes round at the ends.
 * @param {TraceEvent[]} events @param {number} at @param {1 | -1} direction
 * @returns {TraceEvent | undefined}
 */
function nextAmong(events, at, direction) {
  if (direction > 0) return events[firstWhere(events.length, (n) => events[n].at >= at)] ?? events[0];
  return events[firstWhere(events.length, (n) => events[n].at > at) - 1] ?? events[events.length - 1];
}
