// Turns a run's events into rows of bars and marks, and puts the rows in order.
"use strict";

/** With more jobs than this, jobs of one name share rows. */
const MOST_JOBS_WITH_OWN_ROWS = 24;
/** The rows of the explanation include at most this many of what its jobs share. */
const MOST_SHARED_ROWS = 4;

class Model {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.sharesRows = run.jobs.length > MOST_JOBS_WITH_OWN_ROWS;
    this.devices = new DeviceRows(run);
    this.lanes = new Map(run.lanes.map(({ name, width }) => [name, new Lane(name, width)]));
    /** @type {Map<string, RowPool>} */ this.jobPools = new Map();
    /** @type {Map<string, Row>} */ this.objects = new Map();
    /** @type {Map<string, Row>} */ this.outputs = new Map();
    this.runtime = newRow("events", run.simulated ? "scenario and runtime" : "runtime");

    // Jobs that were under way before the first event here.
    for (const job of run.events.length > 0 ? run.jobs : []) {
      const { phase, holds } = job;
      Object.assign(job, { phase: "", holds: false });
      if (phase !== "") this.moveJob(job, phase, holds, 0);
    }
    for (const event of run.events) this.place(event);
    this.rows = this.arrange();
    this.leadUpRows = this.pickLeadUpRows();
  }

  /** @param {TraceEvent} event */
  place(event) {
    if (event.job) this.followJob(event.job, event);
    event.row = this.devices.place(event) ?? this.placeOutput(event) ?? event.job?.row ?? this.runtime;
    if (event.row === this.runtime) this.runtime.marks.push(event);
  }

  /** @param {TraceEvent} event */
  placeOutput(event) {
    if (event.kind !== "printed") return undefined;
    const suffix = event.code === 0 ? " · standard output" : " · standard error";
    const row = entryOf(this.outputs, event.name + suffix, () => newRow("events", event.name, suffix));
    row.marks.push(event);
    return row;
  }

  /** @param {Job} job @param {TraceEvent} event */
  followJob(job, event) {
    if (event.kind === "attempt-started") job.attempt = event.value;
    // A cancel is how a job in the background usually ends.
    const usual = event.code === OUTCOME.succeeded || (job.background && event.code === OUTCOME.cancelled);
    if (event.kind === "body-ended" && job.phase === "running" && !usual) {
      job.bars[job.bars.length - 1].label += `: ${event.what.slice(event.what.indexOf(":") + 1).trim()}`;
    }
    const holds = (job.holds || event.kind === "admitted") && event.phase !== "settled";
    this.moveJob(job, event.phase, holds, event.at);
    job.row?.marks.push(event);

    // A thread has one attempt for all its life, so its waits say more than its phases.
    if (job.row && job.phase === "running" && this.isThread(job)) {
      if (event.kind === "waiting") job.bars.push(startBar(job.row, event.at, "waiting", event.what, job));
      if (event.kind === "resumed") job.bars.push(startBar(job.row, event.at, "running", "running", job));
    }
    const object = job.awaits;
    if (event.kind === "waiting") job.awaits = event.name;
    if (event.kind === "resumed" && object) {
      entryOf(this.objects, object, () => newRow("shared", object)).marks.push(event);
    }
  }

  /**
   * A trace does not tell a guest's thread from the runtime's own work in the background.
   * @param {Job} job
   */
  isThread(job) {
    return job.background && !this.devices.residents.has(job.name);
  }

  /** @param {Job} job @param {string} phase @param {boolean} holds @param {number} at */
  moveJob(job, phase, holds, at) {
    this.lanes.get(job.lane)?.move(job, phase, holds, at);
    job.holds = holds;
    if (phase === job.phase) return;
    const makePool = () => new RowPool(() => newRow("job", job.name));
    const pool = this.sharesRows ? entryOf(this.jobPools, `${job.background} ${job.name}`, makePool) : undefined;
    job.row = job.row ?? pool?.take() ?? newRow("job", job.name, `#${job.number}`);
    job.phase = phase;
    if (phase === "ready" || phase === "settled") {
      endBar(job.row, at);
      if (phase === "settled") pool?.free.push(job.row);
      return;
    }
    const words = phase === "running" && job.attempt > 0 && !job.background ? `attempt ${job.attempt}` : phase;
    job.bars.push(startBar(job.row, at, phase, pool ? `#${job.number} ${words}` : words, job));
  }

  /** Each job's own row, beneath its parent's. */
  familyRows() {
    /** @type {(parent: number, depth: number) => Row[]} */
    const beneath = (parent, depth) =>
      this.run.jobs.flatMap((job, place) => {
        if (job.parent !== parent) return [];
        if (!job.row || job.background) return beneath(place, depth);
        return [Object.assign(job.row, { depth }), ...beneath(place, depth + 1)];
      });
    return beneath(-1, 0);
  }

  /**
   * The rows of those jobs, with the rows of one name together.
   * @param {(job: Job) => boolean} wanted
   */
  rowsOfJobs(wanted) {
    /** @type {Map<string, Set<Row>>} */
    const byName = new Map();
    for (const job of this.run.jobs)
      if (job.row && wanted(job)) entryOf(byName, job.name, () => new Set()).add(job.row);
    return [...byName.values()].flatMap((rows) => [...rows]);
  }

  arrange() {
    /** @type {(heading: string, rows: Row[]) => Row[]} */
    const section = (heading, rows) => {
      const used = rows.filter((row) => row.bars.length + row.marks.length > 0);
      return used.length > 0 ? [newRow("heading", heading), ...used] : [];
    };
    const residents = this.rowsOfJobs((job) => job.background && !this.isThread(job));
    const threads = this.rowsOfJobs((job) => this.isThread(job));
    const jobs = this.sharesRows ? this.rowsOfJobs((job) => !job.background) : this.familyRows();
    const contended = [...this.objects.values()].filter(
      ({ name, marks }) => !this.devices.devices.has(name) && marks.some(({ job }) => job !== marks[0].job),
    );
    const lanes = [...this.lanes.values()].flatMap((lane) => lane.rows);
    return [
      ...section("Devices", this.devices.rows(false)),
      ...section("Residents", [...this.devices.rows(true), ...residents]),
      ...section("Threads and background jobs", threads),
      ...section("Printed", [...this.outputs.values()]),
      ...section("Jobs", [this.runtime, ...jobs]),
      ...section("Touched by several jobs", contended),
      ...section("Lanes", lanes),
    ];
  }

  /** The rows of the explanation's steps and of the faults, the states of their devices, and what their jobs share. */
  pickLeadUpRows() {
    const events = this.run.leadUp();
    const rows = new Set(events.map(({ row }) => row));
    const devices = new Set(events.flatMap(({ atDevice, name }) => (atDevice ? name : [])));
    const jobs = new Set(events.map(({ job }) => job));
    /** @type {(row: Row) => boolean} */
    const isBetweenThem = ({ marks }) => new Set(marks.map(({ job }) => job).filter((job) => jobs.has(job))).size > 1;
    const shared = this.rows.filter((row) => row.sort === "shared" && isBetweenThem(row)).slice(0, MOST_SHARED_ROWS);
    return this.rows.filter(
      (row) => rows.has(row) || (row.sort === "state" && devices.has(row.name)) || shared.includes(row),
    );
  }
}
