// Uses the pages that page_tests.cpp wrote from traces that were made up for the purpose.
// Usage: node pages.mjs FOLDER
import assert from "node:assert/strict";
import {
  LABEL_WIDTH,
  WIDTHS,
  all,
  assertApart,
  assertNothingSticksOut,
  browser,
  chart,
  check,
  colour,
  copyAndPaste,
  isInView,
  scrollTo,
  search,
  selected,
  selectedMark,
  showAllRows,
  shows,
  start,
} from "./reader.mjs";

const folder = process.argv[2];
const page = (name) => `${folder}/${name}.html`;

const rowLabels = () => browser.value("page.model.rows.map(rowTitle)");
const viewLength = () => browser.value("page.view.to - page.view.from");

async function staysText() {
  assert.equal(await browser.value("document.querySelectorAll('img').length"), 0);
  assert.notEqual(await browser.value("document.title"), "owned");
  await shows("body", /<\/script><img src=x onerror=document.title='owned'>&amp;"'\\\.\.\//);
}

async function checkRows() {
  await check("each device, resident, job and shared object has its rows", page("device"), async () => {
    assert.deepEqual(await rowLabels(), [
      "Devices",
      "stage · host sent",
      "stage · true state",
      "Residents",
      "driver · status",
      "Jobs",
      "scenario and runtime",
      "Move#1",
      "Watch#2",
      "Touched by several jobs",
      "position",
    ]);
    await shows("#details", /true state\s+x = 5/);
    await showAllRows();
    const seen = await chart();
    await seen.click(seen.row(/host sent/).texts[0]);
    await shows("#details", /GO\\x01\\n[^]*47 4f 01 0a[^]*true state\s+x = 0/);
  });

  await check("each phase of a job has its colour, and each slot its row", page("small"), async () => {
    await browser.click("#fit");
    await showAllRows();
    const { boxes } = (await scrollTo(/^ReadWell#4/)).row(/^ReadWell#4/);
    const phases = await Promise.all(["queued", "running", "drain", "cleanup", "backoff"].map(colour));
    assert.equal(new Set(phases).size, 5);
    assert.deepEqual(
      boxes
        .map((box) => box.colour)
        .filter((it) => phases.includes(it))
        .slice(0, 5),
      phases,
    );
    assert.deepEqual((await rowLabels()).slice(-3), ["optics · slot 1 of 2", "optics · slot 2 of 2", "optics · queue"]);
  });

  await check("a guest's threads and what it printed have rows", page("guest"), async () => {
    const seen = await chart();
    const words = (pattern) =>
      seen
        .row(pattern)
        .texts.map(({ text }) => text)
        .join(" ");
    assert.ok(seen.labels.some(({ text }) => text.startsWith("Threads")));
    assert.match(words(/^program thread 2/), /the queue/);
    assert.match(words(/standard output/), /exposing/);
    assert.match(words(/standard error/), /Traceback/);
  });
}

async function checkExplanation() {
  await check(
    "the page opens with the story, the steps and what if",
    page("explained"),
    async () => {
      await shows(
        "#list",
        /^The reply came late\.[^]*late reply[^]*3 times[^]*What if\?\s+Without the fault, the run passes\.$/,
      );
      assert.equal((await all("#list .step")).length, 6);
      assert.equal((await browser.text("#list")).match(/ times/g).length, 1);
      assert.ok(await isInView("#list .story", "#list"));
      await staysText();
    },
    WIDTHS,
  );

  await check("an arrow leads from each cause to its effect", page("explained"), async () => {
    await browser.click("#by-order");
    const seen = await chart();
    const marks = seen.labels
      .flatMap(({ text }) => seen.row(new RegExp(`^${text}$`)).texts)
      .filter(({ text }) => /^\d$/.test(text));
    const stepAt = ({ x, y }) =>
      marks.find((mark) => Math.abs((mark.left + mark.right) / 2 - x) < 2 && Math.abs(mark.y - y) < 16)?.text;
    const arrows = seen.curves.map(({ from, to }) => `${stepAt(from)}→${stepAt(to)}`);
    assert.deepEqual(arrows, ["1→2", "2→3", "2→4", "3→5", "4→5", "5→6"]);
    await seen.click(marks.find(({ text }) => text === "2"));
    assert.equal((await selected()).index, 9);
    await shows("#list [aria-current=true]", /^2\s/);
  });

  await check("an explanation may have a story and no steps", page("story-only"), async () => {
    assert.equal(await browser.text("#list"), "The reply came late.");
    assert.equal((await chart()).curves.length, 0);
  });
}

async function checkControls() {
  await check("the view zooms and moves", page("small"), async () => {
    const before = await viewLength();
    await browser.click("#zoom-in");
    assert.equal(Math.round(before / (await viewLength())), 2);
    const { y } = await browser.box("canvas");
    await browser.mouse("mouseWheel", 700, y + 60, { deltaX: 0, deltaY: -200, modifiers: 2, button: "none" });
    await browser.until(`page.view.to - page.view.from < ${before / 4}`);
    const from = await browser.value("page.view.from");
    await browser.drag(700, y + 60, 900, y + 60);
    assert.ok((await browser.value("page.view.from")) < from);
  });

  await check(
    "a fault's bar and a mark's words can be clicked",
    page("late"),
    async () => {
      await showAllRows();
      await browser.click("#zoom-in");
      const [seen, outage] = [await chart(), await colour("outage")];
      await seen.click(
        seen.row(/faults/).boxes.find((box) => box.colour === outage),
        0.7,
      );
      await shows("#details", /late reply[^]*Event 9, at 1 ms\. It lasts until 10\.001 s/);
      await seen.click(
        seen.row(/host sent/).texts.find(({ text }) => text.includes("CURR?")),
        0.8,
      );
      await shows("#details", /43 55 52 52 3f 0a/);
      await browser.click("#flag");
      await shows("#details", /"answers match" is false in Query#4/);
    },
    WIDTHS,
  );

  await check("the dividers move by a drag and by keys", page("late"), async () => {
    const [before, divider] = [await browser.box("canvas"), await browser.box("#row-divider")];
    await browser.drag(600, divider.y + 2, 600, divider.y + 102);
    assert.ok(Math.abs((await browser.box("canvas")).height - before.height - 100) < 4);
    const [list, side] = [await browser.box("#list"), await browser.box("#column-divider")];
    await browser.drag(side.x + 2, side.y + 20, side.x - 198, side.y + 20);
    assert.ok(Math.abs((await browser.box("#list")).width - list.width + 200) < 4);
    await browser.value("document.querySelector('#column-divider').focus()");
    await browser.press("ArrowRight");
    assert.ok((await browser.box("#list")).width > list.width - 190);
    await shows("#details", /The run failed here/);
  });

  await check("the replay command is copied even where a page has no clipboard", page("explained"), async () => {
    await browser.value("delete Navigator.prototype.clipboard");
    assert.equal(await copyAndPaste(), await browser.text(".command code"));
  });

  await check("the page and its chart follow the system into dark mode", page("explained"), async () => {
    const brightness = async () => ({
      page: Number(/\d+/.exec(await browser.value("getComputedStyle(document.body).backgroundColor"))),
      label: parseInt((await chart()).labels[0].colour.slice(1, 3), 16),
    });
    const light = await brightness();
    await browser.prefer("dark");
    await browser.until("matchMedia('(prefers-color-scheme: dark)').matches");
    const dark = await brightness();
    assert.ok(
      light.page > 200 && light.label < 60 && dark.page < 60 && dark.label > 200,
      JSON.stringify({ light, dark }),
    );
  });
}

async function checkAddress() {
  await check("an address leads to the same view, selection and search", page("small"), async () => {
    const sight = async () => {
      const { unit, ticks, labels } = await chart();
      const drawn = [...ticks, ...labels].map(({ text, left }) => `${text} ${Math.round(left / 4)}`);
      return [unit, drawn, await browser.text("#panels"), await all("#search", "it.value")];
    };
    await browser.click("#by-order");
    await search("readwell#4 & cleanup");
    await browser.press("Enter");
    await browser.click("#zoom-in");
    await browser.click("#tab-run");
    const sent = await sight();
    const hash = await browser.value("location.hash");
    assert.match(hash, /event=\d+/);
    await browser.open(page("small"), hash);
    assert.deepEqual(await sight(), sent);
  });

  await check("a step with the keys reaches the address", page("late"), async () => {
    await browser.press("ArrowLeft");
    await browser.until("location.hash.includes('event=16')");
  });

  await check("an address may name an event alone, or make no sense", page("late"), async () => {
    await browser.open(page("late"), "#event=9");
    assert.equal((await selected()).index, 9);
    assert.ok(await selectedMark());
    const usual = (await chart()).ticks;
    const markup = "<img src=x onerror=document.title='owned'>";
    for (const view of ["from=5&to=5", "from=-1e999&to=x", "from=-1e308&to=1e308"]) {
      await browser.open(
        page("late"),
        `#${view}&event=1.5&axis=%&top=-3&tab=__proto__&search=${encodeURIComponent(markup)}`,
      );
      assert.deepEqual((await chart()).ticks, usual);
      await shows("#details", /The run failed here/);
    }
    assert.deepEqual(await all("#search, img", "it.value"), [markup]);
  });
}

async function checkLimits() {
  await check("thousands of jobs share a few rows", page("large"), async () => {
    await shows("#details", /"the reading is in range" is false/);
    assert.ok((await rowLabels()).length < 20);
    await showAllRows();
    await browser.click("#fit");
    assert.ok((await browser.value("drawing.boxes.length")) < 30000, "drawing follows the window, not the trace");
    await search("readwell#4 & 2.55 s");
    await shows("#details", /until 2.55 s/);
    await browser.click("#tab-events");
    assert.ok((await browser.value("document.querySelectorAll('*').length")) < 1500);
    await browser.click("#to-failure");
    await shows("#details", /The run failed here/);
  });

  await check("a page at its limit of events works, and knows the states from before it", page("spin"), async () => {
    await shows("header", /events 10004 to 260003 only/);
    assert.equal((await chart()).unit, "event number");
    await shows("#details", /Event 260003, at 0 s, in Spinner#1[^]*true state\s+x = 7[^]*running/);
    await shows("#list", /x = 7.*not on this page/);
    await search("spinner");
    await shows("#tab-found", /^250000 found/);
    await browser.press("Enter");
    assert.equal((await selected()).index, 10004);
    assert.ok(await selectedMark());
    assert.ok((await browser.value("document.querySelectorAll('*').length")) < 1500);
  });

  await check(
    "very long names are cut, and keep what tells their rows apart",
    page("long"),
    async () => {
      await showAllRows();
      const seen = await chart();
      for (const ending of [/^W+… · host sent$/, /^W+… · faults$/, /^W+…#1$/, /^W+…#2$/])
        assertApart(seen.row(ending).texts);
      assert.ok(seen.labels.every(({ right }) => right <= LABEL_WIDTH));
      assert.ok((await browser.box("header")).height < 130);
      for (const tab of ["#tab-cause", "#tab-run", "#tab-events"]) {
        await browser.click(tab);
        await assertNothingSticksOut();
      }
      await seen.click(seen.row(/host sent/).texts[0]);
      await shows("#details", /\(6000 bytes\)/);
      await assertNothingSticksOut();
    },
    WIDTHS,
  );

  await check("very long names do not widen an index", page("long-index"), assertNothingSticksOut, WIDTHS);

  await check("a trace's text stays text", page("hostile"), async () => {
    await staysText();
    for (const tab of ["#tab-events", "#tab-run"]) {
      await browser.click(tab);
      await shows("#list", /<img src=x/);
      await staysText();
    }
  });

  await check("a page may have no events", page("empty"), async () => {
    await shows("header", /production/);
    await browser.press("ArrowRight");
    await browser.click("#by-time");
    await search("anything");
    await browser.press("Enter");
    await shows("#tab-found", /^0 found/);
  });

  await check("an index's text stays text, and so does the name of a file", page("index"), async () => {
    await staysText();
    await shows(".gaps", /a plate completes/);
    await browser.navigate(() => browser.click("article a"));
    await shows("h1", /meter\/late/);
  });
}

await start(`${folder}/profile`);
try {
  for (const group of [checkRows, checkExplanation, checkControls, checkAddress, checkLimits]) await group();
} finally {
  await browser.stop();
}
