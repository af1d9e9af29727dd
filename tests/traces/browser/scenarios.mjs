// Uses the pages that the `sluice` program writes for its bundled scenarios, and for campaigns of them.
// Usage: node scenarios.mjs PROGRAM
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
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
  scrollChart,
  scrollTo,
  search,
  selected,
  selectedMark,
  showAllRows,
  shows,
  start,
} from "./reader.mjs";

const program = resolve(process.argv[2]);
const checkout = fileURLToPath(new URL("../../..", import.meta.url));
const recorded = `${checkout}traces/recorded`;
const folder = mkdtempSync(`${tmpdir()}/sluice-pages-`);

function sluice(status, ...words) {
  const ran = spawnSync(program, words, { cwd: folder, encoding: "utf8" });
  assert.equal(ran.status, status, `sluice ${words.join(" ")}\n${ran.stderr}`);
}

function exported(trace, name) {
  sluice(0, "export", trace, "--format", "html", "--out", `${name}.html`);
  return `${folder}/${name}.html`;
}

/** The page of a bundled bug, as this build runs it. */
function bug(name) {
  sluice(1, "replay", `${recorded}/${name}.trace`, "--trace", `${name}.trace`);
  return exported(`${name}.trace`, name);
}

/** The list's lines of events, each with its time in seconds. */
async function lines() {
  const cells = await all("#list tr:has(td.number)", "[...it.cells].map((cell) => cell.innerText)");
  return cells.map(([, when, , what]) => ({ seconds: parseFloat(when) / (when.endsWith(" s") ? 1 : 1000), what }));
}

async function checkBugs() {
  const [setup, late, dose, stop] = ["forgotten-setup", "late-reply", "lost-dose", "ignored-stop"].map(bug);

  await check(
    "stepping across a reset shows the speed change",
    setup,
    async () => {
      const seen = await chart();
      assert.ok(seen.row(/true state/).texts.some(({ text }) => text.startsWith("speed: 2000 → 10000")));
      await seen.click(seen.row(/faults/).texts[0]);
      await browser.press("ArrowLeft");
      await shows("#details", /true state\s+position = 0, speed = 2000, /);
      for (let step = 0; step < 10 && !/10000/.test(await browser.text("#details")); ++step)
        await browser.press("ArrowRight");
      const marked = await all("#details mark");
      assert.ok(
        marked.includes("speed: 2000 → 10000") && !marked.some((it) => it.includes("position")),
        String(marked),
      );
    },
    WIDTHS,
  );

  await check(
    "a fault's bar reaches the failure after a zoom, on either axis",
    late,
    async () => {
      await browser.click("#zoom-in");
      for (const axis of ["#by-time", "#by-order"]) {
        if (axis === "#by-order") await browser.click(axis);
        const [seen, outage] = [await chart(), await colour("outage")];
        const { boxes, texts } = seen.row(/faults/);
        const bar = boxes.find((box) => box.colour === outage);
        assert.ok(bar && bar.left <= LABEL_WIDTH, "the bar comes from before the view");
        assert.ok(axis === "#by-order" || bar.right > (await seen.failureX()) - 3);
        assert.ok(texts.some(({ text }) => text.includes("late-reply")));
      }
    },
    WIDTHS,
  );

  await check("a resident is down after a power loss, until it is ready again", dose, async () => {
    await search("power-loss");
    await browser.click("#list tr:has(.fault)");
    await browser.click("#tab-events");
    await browser.click("#list [aria-current=true] + tr + tr + tr");
    await shows("#details", /dispenser · status\s+(ready → )?down/);
    await search("DOSE 3");
    await shows("#details", /dispenser · status\s+ready/);
  });

  await check("a healthy resident is not labelled as cancelled", setup, async () => {
    await search("stage#1 sends");
    await browser.press("Enter");
    await shows("#details", /The job stage#1\s+0 s to [^\t]*\s+running\n/);
  });

  await check("a state that changes often has one label for many bars", stop, async () => {
    const { texts } = (await chart()).row(/true state/);
    assert.match(texts.map(({ text }) => text).join(" "), /\d+ changes, position: \d+ → \d+/);
  });

  for (const [name, file] of [
    ["ignored-stop", stop],
    ["lost-dose", dose],
  ]) {
    await check(
      `${name} opens with its fault and its failure in view`,
      file,
      async () => {
        const seen = await chart();
        assert.ok(
          seen.row(/faults/).texts.some(({ left }) => left >= LABEL_WIDTH),
          "the fault is in its row",
        );
        assert.ok(await seen.failureX());
        assert.ok(await selectedMark());
        await shows("#details", /The run failed here/);
        await showAllRows();
        await scrollChart(10000);
        const scrolled = await chart();
        await scrolled.click(scrolled.aboveAxis.find(({ text }) => text === "◆"));
        await shows("#details h2", /no-effect|power-loss/);
        assert.ok(await selectedMark());
      },
      WIDTHS,
    );
  }

  // Most of these were recorded by release 0.1.0.
  for (const trace of readdirSync(recorded).filter((name) => name.endsWith(".trace"))) {
    await check(`the stored ${trace} opens at its explanation`, exported(`${recorded}/${trace}`, trace), async () => {
      await shows("#details", /The run failed here/);
      assert.ok((await all("#list .step")).length > 1);
      assert.ok(await selectedMark());
    });
  }
}

async function checkScan() {
  sluice(
    0,
    "run",
    "scan/door-and-abort",
    "--seed",
    "2",
    "--script",
    `${checkout}examples/scripts/scan.toml`,
    "--trace",
    "scan.trace",
  );
  const scan = exported("scan.trace", "scan");

  /** Turns the wheel over the 25 s mark until only about a second is in view. */
  async function zoomTo25Seconds() {
    const [{ ticks }, canvas] = [await chart(), await browser.box("canvas")];
    const [zero, ten] = ["0", "10 s"].map((label) => ticks.find(({ text }) => text === label).left - 4);
    await browser.mouse("mouseWheel", zero + 2.5 * (ten - zero), canvas.y + 100, {
      deltaX: 0,
      deltaY: -600,
      modifiers: 2,
      button: "none",
    });
    await browser.until(`!drawing.texts.some(({ text }) => text === "10 s")`);
  }

  async function assertNear25Seconds() {
    const { seconds } = await selected();
    assert.ok(seconds > 23 && seconds < 26, `it went to ${seconds} s`);
    assert.ok(await isInView("#list [aria-current=true]", "#list"));
    assert.ok(await selectedMark());
  }

  await check("the list and the arrow keys go on from the view", scan, async () => {
    await zoomTo25Seconds();
    assert.ok(
      (await lines()).every(({ seconds }) => seconds > 20),
      "the list has followed",
    );
    await browser.press("ArrowRight");
    await assertNear25Seconds();
  });

  await check("a search goes on from the view", scan, async () => {
    await zoomTo25Seconds();
    await search("d");
    await browser.send("Input.insertText", { text: "oor" });
    await browser.press("Enter");
    await assertNear25Seconds();
  });

  await check(
    "a search scrolls each match into view",
    scan,
    async () => {
      await search("door");
      for (let match = 0; match < 9; ++match) {
        await browser.press("Enter");
        assert.ok(await selectedMark(), await browser.text("#details h2"));
      }
    },
    WIDTHS,
  );

  await check("a search is for the whole phrase", scan, async () => {
    await search("SH 0");
    const found = await lines();
    assert.ok(found.length > 0);
    assert.deepEqual(
      found.filter(({ what }) => !what.includes("SH 0")),
      [],
    );
  });

  await check("a search for timeout finds what timed out", scan, async () => {
    await search("timed out");
    const count = await browser.text("#tab-found");
    await search("timeout");
    assert.match(count, /^[1-9]\d+ found/);
    assert.equal(await browser.text("#tab-found"), count);
  });

  await check("a search for hex needs no spaces", scan, async () => {
    for (const query of ["534820300a", "53 48 20 30 0A", "0x534820300a"]) {
      await search(query);
      const found = await lines();
      assert.ok(found.length > 0 && found.every(({ what }) => what.includes("SH 0\\n")), query);
    }
  });

  await check("Shift+Enter goes back to the match before", scan, async () => {
    await search("SH 0");
    await browser.press("Enter");
    const before = await selected();
    await browser.press("Enter");
    assert.ok((await selected()).index > before.index);
    await browser.press("Enter", { shift: true });
    assert.deepEqual(await selected(), before);
  });

  await check(
    "no mark covers the words in Interlock's row",
    scan,
    async () => {
      const { texts } = (await scrollTo(/^Interlock/)).row(/^Interlock/);
      const words = texts.filter(({ text }) => text.length > 1);
      const marks = texts.filter(({ text }) => text.length === 1);
      assert.ok(words.some(({ text }) => text.includes("attempt 1")) && marks.length > 0);
      for (const mark of marks) assertApart([mark, ...words]);
    },
    WIDTHS,
  );

  await check(
    "no label of the axis is clipped",
    scan,
    async () => {
      const { y } = await browser.box("canvas");
      // In these strides, some tick comes to lie just short of the right edge.
      for (let stride = 0; stride < 10; ++stride) {
        const { ticks, width } = await chart();
        assert.ok(ticks.length > 2);
        assert.deepEqual(
          ticks.filter(({ right }) => right > width),
          [],
        );
        assertApart(ticks);
        await browser.drag(700, y + 100, 680, y + 100);
      }
    },
    WIDTHS,
  );

  await check("after Back and Forward the controls agree with the chart", scan, async () => {
    async function assertShown(unit, query) {
      assert.equal((await chart()).unit, unit);
      assert.deepEqual(await all("[aria-label='Horizontal axis'] [aria-pressed=true]"), [
        unit === "event number" ? "By order" : "By time",
      ]);
      assert.deepEqual(await all("#search", "it.value"), [query]);
      assert.deepEqual(await all("#tab-found", "it.hidden"), [query === ""]);
    }
    await browser.click("#by-order");
    await search("door");
    await browser.travel(-1);
    await assertShown("event number", "");
    await browser.travel(-1);
    await assertShown("virtual time", "");
    await browser.travel(1);
    await browser.travel(1);
    await assertShown("event number", "door");

    await browser.navigate(() => browser.send("Page.navigate", { url: "about:blank" }));
    await browser.travel(-1);
    await assertShown("event number", "door");
    await browser.click("#by-order");
    const before = await selected();
    await browser.press("ArrowLeft");
    await assertShown("event number", "door");
    assert.equal((await selected()).index, before.index - 1);
  });

  await check("an exported page has its replay command, and no index", scan, async () => {
    assert.match(await copyAndPaste(), /sluice'? replay scan\.trace$/);
    assert.deepEqual(await all("a"), []);
  });
}

/** From the index to a timeline and back. It gives the timeline's replay command. */
async function visitTimeline() {
  const [index, command] = [await browser.value("location.pathname"), await browser.text("article code")];
  await browser.navigate(() => browser.click("article a"));
  await shows("#details", /The run failed here/);
  assert.equal(await browser.text(".command code"), command);
  await browser.navigate(() => browser.click("header a"));
  assert.equal(await browser.value("location.pathname"), index);
  return command;
}

async function checkCampaigns() {
  const options = ["--workers", "1", "--shrink-runs", "0"];
  const campaign = ["campaign", "late-reply/buggy", "stop-race/*", "--runs", "120", ...options];
  sluice(1, ...campaign, "--out", "whole");
  await check(
    "an index leads with totals, and links each scenario to its failures",
    `${folder}/whole/index.html`,
    async () => {
      await shows("main", /^3\s+scenarios\s+360\s+runs\s+\d+\s+failed runs\s+2\s+distinct failures/);
      assert.deepEqual(await all(".runs tr:has(td)", "it.querySelectorAll('a').length"), [1, 1, 0]);
      await browser.click(".runs tr:nth-child(3) a");
      await browser.until("location.hash !== ''");
      await shows("article:target h3", /^stop-race\/buggy/);
      await assertNothingSticksOut();
      await visitTimeline();
    },
    WIDTHS,
  );

  sluice(0, "campaign", "late-reply/fixed", "--runs", "1", "--seed", "1", ...options, "--out", "thin");
  await check("an index warns about coverage before all but its totals", `${folder}/thin/index.html`, async () => {
    await shows("main > h2", /^Warnings about coverage/);
    await shows(".gaps", /late-reply\/fixed: .* never /);
  });

  for (const shard of [1, 2]) sluice(1, ...campaign, "--shard", `${shard}/2`, "--out", "shards");
  sluice(1, "merge", "shards", "--out", "merged");
  await check(
    "a shard's index says that it is one, and its timelines lead back to it",
    `${folder}/shards/shard-2-of-2.html`,
    async () => {
      await shows("header", /shard 2 of 2[^]*one shard/);
      await shows(".totals", /\s180\s+runs/);
      assert.match(await visitTimeline(), / replay shards\//);
    },
  );
  await check("a merged campaign's timelines lead to the merged index", `${folder}/merged/index.html`, async () => {
    assert.doesNotMatch(await browser.text("header"), /shard/);
    await shows(".totals", /\s360\s+runs/);
    assert.match(await visitTimeline(), / replay merged\//);
  });

  const endless = spawn(program, ["campaign", "stop-race/buggy", "--for", "10m", ...options, "--out", "cut"], {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let progress = "";
  endless.stderr.on("data", (text) => {
    if (!progress.includes("found in") && (progress += text).includes("found in")) endless.kill("SIGINT");
  });
  await once(endless, "close");
  await check("an interrupted campaign's index says so, beside what it found", `${folder}/cut/index.html`, async () => {
    assert.deepEqual(await all("header .badge"), ["1 distinct failure", "incomplete", "simulated"]);
    await shows("header .warning", /interrupted/);
    await visitTimeline();
  });
}

await start(`${folder}/profile`);
try {
  for (const group of [checkBugs, checkScan, checkCampaigns]) await group();
} finally {
  await browser.stop();
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
