// The state of the page: the view, the selection, the search and the tab, and each way to change them.
"use strict";

/** The page opens on at least this many events before the failure. */
const OPENING_EVENTS = 20;

class Page {
  /** @param {PageData} data */
  constructor(data) {
    this.run = new Run(data);
    this.model = new Model(this.run);
    this.chart = new Chart(this.run, this.model);
    this.view = this.chart.view;
    this.finder = new Finder(this.run.events);
    this.lists = new Lists(this.run, (event) => this.select(event));
    this.searchBox = /** @type {HTMLInputElement} */ (byId("search"));
    this.query = "";
    /** While a query is typed, its matches are taken from this place on. */
    this.searchStart = 0;
    this.hasExplanation = this.run.steps.length + this.run.story.length + this.run.whatIf.length > 0;
    byId("tab-cause").hidden = !this.hasExplanation;
    byId("to-failure").hidden = byId("row-choice").hidden = !this.run.failure;
    this.address = new Address(
      () => this.save(),
      (state) => this.restore(state),
    );
    this.chart.drawn = () => {
      this.showControls();
      this.address.update();
    };
  }

  /** The selected event, unless the view has left it behind. */
  get selectedInView() {
    const selected = this.chart.selected;
    return selected && this.view.has(selected) ? selected : undefined;
  }

  /** Where the reader is. */
  get place() {
    return this.selectedInView?.at ?? this.view.ends().first;
  }

  /** The controls and the list follow the chart, so they cannot disagree with it. */
  showControls() {
    const { view, chart } = this;
    const pressed = {
      "by-time": view.byTime,
      "by-order": !view.byTime,
      "all-rows": chart.showsAllRows,
      "lead-up-rows": !chart.showsAllRows,
    };
    for (const [id, is] of Object.entries(pressed)) byId(id).setAttribute("aria-pressed", String(is));
    byId("tab-found").hidden = this.query.trim() === "";
    byId("tab-found").textContent = `${this.lists.found.length} found`;
    this.lists.show(chart.selected, this.place);
  }

  /** @param {number} first @param {number} last */
  showRange(first, last) {
    // Events that all happen at one instant can only be told apart by their order.
    if (this.run.events[first]?.time === this.run.events[last]?.time) this.view.byTime = false;
    this.view.show(first, last);
  }

  showWholeRun() {
    this.showRange(0, this.run.events.length - 1);
  }

  /** Shows the failure with all that led to it, on only the rows that this needs. */
  goToFailure() {
    const failure = /** @type {TraceEvent} */ (this.run.failure);
    this.showRange(Math.max(0, Math.min(this.run.leadUp()[0].at, failure.at - OPENING_EVENTS)), failure.at);
    this.chart.showRows(this.model.leadUpRows);
    this.lists.tab = "cause";
    this.select(failure);
  }

  /** @param {TraceEvent | undefined} event */
  select(event, reveal = true) {
    this.chart.selected = event;
    if (event && reveal) this.chart.reveal(event);
    this.chart.redraw();
    byId("details").replaceChildren(...detailsOf(this.model, event));
    byId("details").scrollTop = 0;
  }

  /**
   * Selects an event that was clicked in the chart, and turns to a list that has it.
   * @param {TraceEvent} event
   */
  pick(event, reveal = false) {
    const { tab } = this.lists;
    if (!(tab === "cause" && event.step) && !(tab === "found" && this.chart.found.has(event)))
      this.lists.tab = "events";
    this.select(event, reveal);
  }

  /**
   * The place next to the selected event or, if that is out of view, the first in view in that direction.
   * @param {1 | -1} direction
   */
  nextPlace(direction) {
    const selected = this.selectedInView;
    return selected ? selected.at + direction : this.view.ends()[direction > 0 ? "first" : "last"];
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.lists.tab = "events";
    this.select(this.run.events[clamp(this.nextPlace(direction), 0, this.run.events.length - 1)]);
  }

  /** @param {number} factor */
  zoom(factor) {
    const { view, selectedInView } = this;
    view.zoom(factor, selectedInView ? view.position(selectedInView.at) : (view.from + view.to) / 2);
  }

  /** @param {string} query */
  setQuery(query) {
    if (this.searchBox.value !== query) this.searchBox.value = query;
    if (query === this.query) return;
    this.query = query;
    this.lists.found = this.finder.find(query);
    this.chart.found = new Set(this.lists.found);
  }

  /** @param {string} query */
  search(query) {
    this.setQuery(query);
    this.lists.tab = query.trim() === "" ? "events" : "found";
    this.goToMatch(this.searchStart, 1);
  }

  /** @param {1 | -1} direction */
  searchOn(direction) {
    if (this.lists.found.length > 0) this.lists.tab = "found";
    this.goToMatch(this.nextPlace(direction), direction);
    this.searchStart = this.place;
  }

  /** @param {number} at @param {1 | -1} direction */
  goToMatch(at, direction) {
    const match = nextAmong(this.lists.found, at, direction);
    this.select(match ?? this.chart.selected, match !== undefined);
  }

  /** @returns {Record<string, string>} */
  save() {
    const { view, chart } = this;
    const offset = view.byTime ? 0 : this.run.first;
    /** @type {(position: number) => string} */
    const text = (position) => String(Number((position + offset).toFixed(view.to - view.from > 1e4 ? 0 : 2)));
    const topRow = Math.round(chart.scroller.scrollTop / chart.pitch);
    return {
      event: String(chart.selected?.index ?? "none"),
      axis: view.byTime ? "time" : "order",
      from: text(view.from),
      to: text(view.to),
      rows: chart.showsAllRows ? "all" : "explanation",
      ...(topRow > 0 ? { top: String(topRow) } : {}),
      tab: this.lists.tab,
      ...(this.query ? { search: this.query } : {}),
    };
  }

  /**
   * Whatever the state lacks, or has wrong, is as when the page opens.
   * @param {URLSearchParams} state
   */
  restore(state) {
    const { view, chart, run } = this;
    /** @type {(name: string) => number} */
    const number = (name) => Number(state.get(name) || NaN);
    view.byTime = true;
    chart.scroller.scrollTop = 0;
    this.lists.tab = this.hasExplanation ? "cause" : "events";
    this.setQuery(state.get("search") ?? "");
    this.select(undefined);
    if (run.failure) this.goToFailure();
    else this.showWholeRun();

    const [axis, rows, event] = [state.get("axis"), state.get("rows"), run.event(number("event"))];
    if (axis === "time" || axis === "order") view.setAxis(axis === "time");
    if (rows === "all") chart.showRows(this.model.rows);
    const offset = view.byTime ? 0 : run.first;
    const [from, to] = [number("from") - offset, number("to") - offset];
    const hasView = from < to && Number.isFinite(Math.abs(from) + Math.abs(to));
    if (hasView) view.set(from, to);
    if (hasView) chart.scroller.scrollTop = (number("top") || 0) * chart.pitch;
    if (event) this.pick(event, !hasView);
    else if (state.get("event") === "none") this.select(undefined);

    const tabs = { cause: this.hasExplanation, events: true, found: this.query.trim() !== "", run: true };
    const tab = state.get("tab") ?? (tabs.found ? "found" : "");
    if (Object.entries(tabs).some(([name, exists]) => exists && name === tab)) this.lists.tab = tab;
    this.searchStart = this.place;
  }
}
