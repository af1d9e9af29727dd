// The lists, the details and the controls. Text from the trace only ever becomes text nodes.
"use strict";

/** How many events a list holds at once. */
const LIST_LENGTH = 200;
/** The page opens on at most this many events before the failure. */
const OPENING_EVENTS = 250;

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {[string, string][]} pairs */
function pairTable(pairs) {
  const rows = pairs.map(([label, value]) =>
    element("tr", "", element("th", "", label), element("td", "", element("pre", "", value))),
  );
  return element("table", "", ...rows);
}

class Page {
  /** @param {PageData} data */
  constructor(data) {
    this.data = data;
    this.model = new Model(data);
    this.events = this.model.events;
    this.chart = new Chart(this.model, data, byId("rows"), byId("flag"));
    this.chart.failure =
      data.leadUp.length > 0 ? this.events[data.leadUp[data.leadUp.length - 1][0] - data.first] : undefined;
    this.axis = /** @type {HTMLSelectElement} */ (byId("axis"));
    this.tab = this.chart.failure ? "cause" : "events";
    /** @type {TraceEvent[]} */ this.found = [];
    byId("to-failure").hidden = byId("tab-cause").hidden = !this.chart.failure;
    this.showLegend();
    this.listenToControls();
    this.listenToChart();
    if (this.chart.failure) {
      this.goToFailure();
    } else {
      this.showRange(0, this.events.length - 1);
      this.select(undefined);
    }
  }

  /**
   * Events that all happen at one instant can only be told apart by their order.
   * @param {number} first @param {number} last
   */
  showRange(first, last) {
    if (this.events[first]?.time === this.events[last]?.time) this.axis.value = "order";
    this.chart.byTime = this.axis.value === "time";
    this.chart.showEvents(first, last);
  }

  goToFailure() {
    const failure = /** @type {TraceEvent} */ (this.chart.failure);
    const earliest =
      failure.at < OPENING_EVENTS ? 0 : Math.max(this.data.leadUp[0][0] - this.data.first, failure.at - OPENING_EVENTS);
    this.showRange(Math.max(0, Math.min(earliest, failure.at - 60)), failure.at);
    this.tab = "cause";
    this.select(failure);
  }

  /** @param {TraceEvent | undefined} event */
  select(event, reveal = true) {
    this.chart.selected = event;
    if (event && reveal) this.chart.reveal(event);
    this.chart.redraw();
    byId("details").replaceChildren(
      ...(event ? this.details(event) : [element("p", "aside", "Click a bar, a mark or a line for its details.")]),
    );
    byId("details").scrollTop = 0;
    this.showList();
  }

  /** @param {TraceEvent} event */
  details(event) {
    const parts = [
      element(
        "h2",
        event.topic === "routine" ? "" : event.topic,
        event.kind === "failed" ? "The run failed here" : event.what,
      ),
      element(
        "div",
        "aside",
        `Event ${this.data.first + event.at}, at ${event.when}${event.job ? `, in ${event.job.title}` : ""}`,
      ),
    ];
    /** @type {(heading: string, body: HTMLElement) => void} */
    const add = (heading, body) => void parts.push(element("h3", "", heading), body);
    if (event.hex)
      add(
        "Bytes",
        pairTable([
          ["text", event.text],
          ["hex", event.hex],
        ]),
      );
    else if (event.text) add(event.kind === "failed" ? "What broke" : "Text", element("pre", "", event.text));
    const states = this.model.statesAt(event.at);
    if (states.length > 0) add("Devices at this moment", pairTable(states));
    if (event.job) add(`The job ${event.job.title}`, pairTable(this.biography(event.job, event.at)));
    return parts;
  }

  /**
   * Its lane, its parent, and its phases around that event.
   * @param {Job} job @param {number} at
   * @returns {[string, string][]}
   */
  biography(job, at) {
    const first = Math.max(0, firstWhere(job.bars.length, (place) => job.bars[place].to >= at) - 10);
    /** @type {[string, string][]} */
    const facts = [
      ["lane", job.lane],
      ["submitted by", this.model.jobs[job.parent]?.title ?? ""],
    ];
    for (const bar of job.bars.slice(first, first + 20)) {
      facts.push([`${this.events[bar.from].when} to ${bar.open ? "the end" : this.events[bar.to].when}`, bar.label]);
    }
    return facts.filter(([, value]) => value !== "");
  }

  showList() {
    for (const tab of byId("tabs").children) tab.setAttribute("aria-selected", String(tab.id === `tab-${this.tab}`));
    const list = byId("list");
    const scrolled = list.scrollTop;
    if (this.tab === "run") return list.replaceChildren(pairTable(this.data.facts));
    const lines =
      this.tab === "cause"
        ? this.data.leadUp.map((line) => this.line(...line))
        : this.linesAround(this.tab === "found" ? this.found : this.events);
    const heading = ["event", "time", "job", "what happened"].map((label, place) =>
      element("th", place < 2 ? "number" : "", label),
    );
    list.replaceChildren(element("table", "", element("tr", "", ...heading), ...lines));
    list.scrollTop = scrolled;
    list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  /**
   * A stretch of the events around the selected one, with a line at each end that leads on.
   * @param {TraceEvent[]} events
   */
  linesAround(events) {
    const centre = firstWhere(events.length, (place) => events[place].at >= (this.chart.selected?.at ?? 0));
    const step = LIST_LENGTH / 4;
    const first = Math.max(0, (Math.round(centre / step) - 2) * step);
    const end = Math.min(events.length, first + LIST_LENGTH);
    /** @type {(event: TraceEvent | undefined, words: string) => HTMLElement[]} */
    const onward = (event, words) =>
      event
        ? [this.choosable(element("tr", "wire", ...["", "", "", words].map((text) => element("td", "", text))), event)]
        : [];
    return [
      ...onward(events[first - 1], `Show earlier events (${first} more)`),
      ...events
        .slice(first, end)
        .map((event) => this.line(this.data.first + event.at, event.when, event.job?.title ?? "", event.what)),
      ...onward(events[end], `Show later events (${events.length - end} more)`),
    ];
  }

  /** @param {number} index @param {string} when @param {string} job @param {string} what */
  line(index, when, job, what) {
    const event = this.events[index - this.data.first];
    const line = element(
      "tr",
      "",
      element("td", "number aside", String(index)),
      element("td", "number", when),
      element("td", "", job),
      element("td", event?.topic ?? "", what),
    );
    return event ? this.choosable(line, event) : line;
  }

  /** @param {HTMLElement} line @param {TraceEvent} event */
  choosable(line, event) {
    line.tabIndex = 0;
    line.setAttribute("aria-current", String(event === this.chart.selected));
    line.onclick = () => this.select(event);
    line.onkeydown = ({ key }) => {
      if (key === "Enter") this.select(event);
    };
    return line;
  }

  /**
   * Every word has to be somewhere in the event.
   * @param {string} query
   */
  search(query) {
    const words = query
      .toLowerCase()
      .split(" ")
      .filter((word) => word !== "");
    this.found =
      words.length === 0
        ? []
        : this.events.filter((event) => {
            const text =
              `${event.job?.title ?? ""} ${event.job?.lane ?? ""} ${event.what} ${event.text} ${event.hex}`.toLowerCase();
            return words.every((word) => text.includes(word));
          });
    this.chart.found = new Set(this.found);
    byId("tab-found").hidden = words.length === 0;
    byId("tab-found").textContent = `${this.found.length} found`;
    this.tab = words.length > 0 ? "found" : "events";
    this.select(this.chart.selected, false);
  }

  showLegend() {
    const phases = {
      queued: "waiting for a slot in its lane",
      running: "an attempt's body",
      drain: "waiting for its children to settle",
      cleanup: "its cleanup",
      backoff: "the pause before a retry",
    };
    const many = "more phases than there is room to draw";
    for (const [phase, meaning] of Object.entries({ ...phases, many })) {
      const swatch = element("i", "");
      swatch.style.background = colour(phase);
      byId("legend").append(
        Object.assign(element("span", "", swatch, phase === "many" ? "several: zoom in" : phase), { title: meaning }),
      );
    }
    const marks = {
      wire: "traffic",
      device: "seen by the device",
      fault: "injected fault",
      interrupt: "timeout, cancel or exception",
      failure: "failure",
    };
    for (const [topic, words] of Object.entries(marks)) {
      byId("legend").append(element("span", "", element("b", topic, MARKS[topic].glyph), words));
    }
  }

  listenToControls() {
    const chart = this.chart;
    byId("to-failure").onclick = () => this.goToFailure();
    byId("flag").onclick = () => this.select(chart.failure);
    byId("fit").onclick = () => this.showRange(0, this.events.length - 1);
    byId("zoom-in").onclick = () => chart.zoom(2);
    byId("zoom-out").onclick = () => chart.zoom(0.5);
    this.axis.onchange = () => {
      const [first, last] = chart.inView();
      chart.byTime = this.axis.value === "time";
      chart.showEvents(Math.max(0, Math.min(first, last)), Math.max(0, last));
    };
    for (const tab of byId("tabs").children) {
      tab.addEventListener("click", () => {
        this.tab = tab.id.slice("tab-".length);
        this.showList();
      });
    }
    const search = /** @type {HTMLInputElement} */ (byId("search"));
    search.oninput = () => this.search(search.value);
    search.onkeydown = ({ key }) => {
      if (key === "Enter")
        this.select(this.found.find(({ at }) => at > (chart.selected?.at ?? -1)) ?? this.found[0] ?? chart.selected);
    };
    document.onkeydown = (key) => {
      if (key.target === search || key.target === this.axis || key.ctrlKey || key.metaKey || key.altKey) return;
      const step = key.key === "ArrowRight" ? 1 : key.key === "ArrowLeft" ? -1 : 0;
      if (step !== 0) {
        this.tab = "events";
        this.select(this.events[(chart.selected?.at ?? -step) + step] ?? chart.selected);
      } else if (["+", "=", "-"].includes(key.key)) {
        chart.zoom(key.key === "-" ? 0.5 : 2);
      }
    };
  }

  listenToChart() {
    const chart = this.chart;
    const canvas = chart.canvas;
    let [lastX, dragged] = [0, 0];
    canvas.onpointerdown = (pointer) => {
      [lastX, dragged] = [pointer.clientX, 0];
      canvas.setPointerCapture(pointer.pointerId);
    };
    canvas.onpointermove = (pointer) => {
      if (canvas.hasPointerCapture(pointer.pointerId)) {
        chart.pan(lastX - pointer.clientX);
        [lastX, dragged] = [pointer.clientX, dragged + Math.abs(lastX - pointer.clientX)];
        return;
      }
      const event = chart.eventAt(pointer.offsetX, pointer.offsetY);
      canvas.style.cursor = event ? "pointer" : "grab";
      canvas.title = event ? `${event.when} ${event.job?.title ?? ""} ${event.what}` : "";
    };
    canvas.onclick = (pointer) => {
      const event = chart.eventAt(pointer.offsetX, pointer.offsetY);
      if (event && dragged < 5) {
        this.tab = "events";
        this.select(event, false);
      }
    };
    canvas.addEventListener(
      "wheel",
      (wheel) => {
        if (wheel.ctrlKey || wheel.metaKey) chart.zoom(Math.exp(-wheel.deltaY / 200), chart.positionAt(wheel.offsetX));
        else if (wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY))
          chart.pan(wheel.deltaX || wheel.deltaY);
        else return;
        wheel.preventDefault();
      },
      { passive: false },
    );
  }
}

const page = new Page(JSON.parse(byId("data").textContent ?? ""));
