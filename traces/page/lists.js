// The tabs beneath the chart: the explanation, all events, those that were found, and the facts of the run.
"use strict";

/** How many events a list holds at once. */
const LIST_LENGTH = 200;

class Lists {
  /** @param {Run} run @param {(event: TraceEvent) => void} choose */
  constructor(run, choose) {
    this.run = run;
    this.choose = choose;
    this.list = byId("list");
    this.tab = "events";
    /** @type {TraceEvent[]} */ this.found = [];
    /** @type {TraceEvent | undefined} */ this.selected = undefined;
    /** @type {unknown[]} What the list was last made from. */ this.shown = [];
  }

  /**
   * It does nothing if nothing has changed, so that it does not undo the reader's scrolling.
   * @param {TraceEvent | undefined} selected
   * @param {number} at A list of events shows those around this place.
   */
  show(selected, at) {
    const follows = this.tab === "events" || this.tab === "found";
    const wanted = [this.tab, selected, this.found, follows ? at : 0];
    if (wanted.every((part, place) => part === this.shown[place])) return;
    const isNewTab = this.tab !== this.shown[0];
    [this.shown, this.selected] = [wanted, selected];
    for (const tab of byId("tabs").children) tab.setAttribute("aria-selected", String(tab.id === `tab-${this.tab}`));

    const { list } = this;
    const [scrolled, hadFocus] = [list.scrollTop, list.contains(document.activeElement)];
    const events = this.tab === "found" ? this.found : this.run.events;
    const centre = firstWhere(events.length, (place) => events[place].at >= at);
    if (follows) list.replaceChildren(this.table(["event", "time"], this.linesAround(events, centre)));
    else list.replaceChildren(...(this.tab === "cause" ? this.explanation() : [pairTable(this.run.facts)]));
    list.scrollTop = isNewTab ? 0 : scrolled;

    const current = /** @type {HTMLElement | null} */ (list.querySelector("[aria-current=true]"));
    if (hadFocus) current?.focus({ preventScroll: true });
    if (follows && selected?.at !== at) {
      list.querySelector(`[data-index="${events[centre]?.index}"]`)?.scrollIntoView({ block: "start" });
    } else if (follows || !isNewTab) {
      // The explanation opens at its first sentence, wherever the selected step is.
      current?.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {string[]} numeric The first columns. @param {HTMLElement[]} lines */
  table(numeric, lines) {
    const headings = [...numeric, "job", "what happened"].map((label, place) =>
      element("th", place < numeric.length ? "number" : "", label),
    );
    return element("table", "lines", element("tr", "", ...headings), ...lines);
  }

  explanation() {
    const { story, steps, whatIf } = this.run;
    const lines = steps.map((step) => {
      const causes = step.causes.map(({ number }) => number);
      const notes = [
        step.times > 1 ? `${step.times} times` : "",
        causes.length > 0 ? `from ${causes.join(", ")}` : "",
        step.event ? "" : "not on this page",
      ].filter((note) => note !== "");
      const line = this.line(step.index, step.when, step.job, step.what);
      const number = element("span", "step", String(step.number));
      number.style.background = `var(--${step.event ? inkOf(step.event) : "faint"})`;
      line.prepend(element("td", "number", number));
      if (notes.length > 0) line.lastElementChild?.append(" ", element("span", "note", `(${notes.join("; ")})`));
      return line;
    });
    return [
      ...(story.length > 0 ? [element("p", "story", story.join(" "))] : []),
      ...(lines.length > 0 ? [this.table(["step", "event", "time"], lines)] : []),
      ...(whatIf.length > 0 ? [element("h3", "", "What if?"), ...whatIf.map((words) => element("p", "", words))] : []),
    ];
  }

  /**
   * A stretch of the events, with a line at each end that leads on.
   * @param {TraceEvent[]} events @param {number} centre
   */
  linesAround(events, centre) {
    const stride = LIST_LENGTH / 4;
    const first = Math.max(0, (Math.round(centre / stride) - 2) * stride);
    const end = Math.min(events.length, first + LIST_LENGTH);
    /** @type {(event: TraceEvent | undefined, words: string) => HTMLElement[]} */
    const onward = (event, words) => {
      const cells = ["", "", "", words].map((text) => element("td", "", text));
      return event ? [this.choosable(element("tr", "wire", ...cells), event)] : [];
    };
    return [
      ...onward(events[first - 1], `Show earlier events (${first} more)`),
      ...events.slice(first, end).map(({ index, when, job, what }) => this.line(index, when, job?.title ?? "", what)),
      ...onward(events[end], `Show later events (${events.length - end} more)`),
    ];
  }

  /** @param {number} index @param {string} when @param {string} job @param {string} what */
  line(index, when, job, what) {
    const event = this.run.event(index);
    const line = element(
      "tr",
      "",
      element("td", "number aside", String(index)),
      element("td", "number", when),
      element("td", "", Object.assign(element("div", "job", job), { title: job })),
      element("td", event?.topic ?? "", shortened(what)),
    );
    line.dataset.index = String(index);
    line.setAttribute("aria-current", String(event !== undefined && event === this.selected));
    return event ? this.choosable(line, event) : line;
  }

  /** @param {HTMLElement} line @param {TraceEvent} event */
  choosable(line, event) {
    line.tabIndex = 0;
    line.onclick = () => this.choose(event);
    line.onkeydown = ({ key }) => {
      if (key === "Enter") this.choose(event);
    };
    return line;
  }
}
