// Uses the pages that page_tests.cpp wrote, as a person would. With SCREENSHOTS=FOLDER it saves a picture of each.
import assert from "node:assert/strict";
import { Chromium } from "./chromium.mjs";

const folder = process.argv[2];
const browser = new Chromium();

async function check(name, steps) {
  browser.requests.length = 0;
  await browser.open(`${folder}/${name}.html`);
  const loaded = await browser.value("performance.now()");
  if (process.env.SCREENSHOTS) await browser.screenshot(`${process.env.SCREENSHOTS}/${name}.png`);
  assert.equal(browser.requests.length, 1, "a page loads nothing but itself");
  await steps();
  assert.deepEqual(browser.errors, []);
  console.log(`${name}: passed; it loaded in ${Math.round(loaded)} ms`);
}

/** Clicks where the first event of that kind is drawn. */
async function clickMark(kind) {
  const { left, right, top } = await browser.value(`(({ left, right, top }) => ({ left, right, top }))(
    page.chart.targets.find(({ event }) => event.kind === "${kind}"))`);
  await browser.clickAt(
    (left + right) / 2,
    top + 11 + (await browser.value("page.chart.canvas.getBoundingClientRect().y")),
  );
}

async function search(text) {
  await browser.click("#search");
  await browser.send("Input.insertText", { text });
}

const rowLabels = () => browser.value("page.model.rows.map((row) => row.label)");
const viewLength = () => browser.value("page.chart.to - page.chart.from");
const shows = async (selector, pattern) => assert.match(await browser.text(selector), pattern);

async function staysText() {
  assert.equal(await browser.value("document.querySelectorAll('img').length"), 0);
  assert.notEqual(await browser.value("document.title"), "owned");
  await shows("body", /<\/script><img src=x onerror=document.title='owned'>&amp;"'\\\.\.\/\\x1b\[2J/);
}

await browser.start(`${folder}/profile`);
try {
  await check("late", async () => {
    await shows("header", /meter\/late\s+property-failed\s+simulated/);
    await shows("#details", /The run failed here/);
    await shows("#list", /FAULT at meter: late reply/);
    await clickMark("fault-fired");
    await shows("#details", /FAULT at meter: late reply \(10 s\)\s+Event 9, at 1 ms/);
    await browser.press("ArrowLeft");
    await shows("#details", /56 4f 4c 54 3f 0a/);
    await browser.click("#flag");
    await shows("#details", /"answers match" is false in Query#4/);
  });

  await check("device", async () => {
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
    await shows("#details", /true state\s+x=5/);
    await clickMark("sent");
    await shows("#details", /GO\\x01\\n[^]*47 4f 01 0a[^]*true state\s+x=0/);
  });

  await check("small", async () => {
    const colours = await browser.value(`(() => {
      const { chart, model } = page;
      const row = model.rows.findIndex(({ label }) => label === "ReadWell#4");
      return model.rows[row].bars.slice(0, 5).map((bar) => [bar.style, chart.pen.getImageData(
        chart.x((chart.position(bar.from) + chart.position(bar.to)) / 2), AXIS_HEIGHT + row * ROW_HEIGHT + 3, 1, 1).data.join()]);
    })()`);
    assert.deepEqual(
      colours.map(([style]) => style),
      ["queued", "running", "drain", "cleanup", "backoff"],
    );
    assert.equal(new Set(colours.map(([, colour]) => colour)).size, 5);
    assert.deepEqual((await rowLabels()).slice(-3), ["optics · slot 1 of 2", "optics · slot 2 of 2", "optics · queue"]);

    const before = await viewLength();
    await browser.click("#zoom-in");
    assert.equal(Math.round(before / (await viewLength())), 2);
    await browser.mouse("mouseWheel", 700, 250, { deltaX: 0, deltaY: -200, modifiers: 2, button: "none" });
    await browser.value("0");
    assert.ok((await viewLength()) < before / 4);
    const from = await browser.value("page.chart.from");
    await browser.mouse("mousePressed", 700, 250);
    await browser.mouse("mouseMoved", 900, 250, { buttons: 1 });
    await browser.mouse("mouseReleased", 900, 250);
    assert.ok((await browser.value("page.chart.from")) < from);
  });

  await check("large", async () => {
    await shows("#details", /"the reading is in range" is false/);
    assert.ok((await rowLabels()).length < 20, "thousands of jobs share a few rows");
    await browser.click("#fit");
    if (process.env.SCREENSHOTS) await browser.screenshot(`${process.env.SCREENSHOTS}/large-whole.png`);
    assert.ok((await browser.value("page.chart.targets.length")) < 15000, "drawing follows the window, not the trace");
    await search("readwell#4 backs off");
    await browser.press("Enter");
    await shows("#details", /backs off until 2.55 s/);
    await browser.click("#tab-events");
    assert.ok((await browser.value("document.querySelectorAll('*').length")) < 1500);
    await browser.click("#to-failure");
    await browser.click("#flag");
    await shows("#details", /The run failed here/);
  });

  await check("spin", async () => {
    await shows("header", /events 10003 to 260002 only/);
    assert.equal(await browser.value("document.querySelector('#axis').value"), "order");
    await shows("#details", /Event 260002, at 0 s, in Spinner#1[^]*running/);
  });

  await check("hostile", async () => {
    await staysText();
    for (const tab of ["#tab-events", "#tab-run"]) {
      await browser.click(tab);
      await shows("#list", /<img src=x/);
      await staysText();
    }
  });

  await check("empty", () => shows("header", /production/));

  await check("index", async () => {
    await staysText();
    await shows(".missed", /sometimes: a plate completes/);
    await browser.navigate(() => browser.click("article a"));
    await shows("h1", /meter\/late/);
  });
} finally {
  await browser.stop();
}
