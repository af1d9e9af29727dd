// Reads a page as a person would: by what is drawn and shown, and not by the script's variables.
// With SCREENSHOTS=FOLDER, each check saves a picture of how it left the page. ONLY=WORDS picks checks by name.
import assert from "node:assert/strict";
import { Chromium } from "./chromium.mjs";

/** Where the rows' labels end and the plot begins. */
export const LABEL_WIDTH = 230;
export const WIDTHS = [1280, 1100];

/** Runs in each page, and notes what has been drawn on the canvas since it was last cleared. */
function watchCanvas() {
  const clear = () => (window.drawing = { texts: [], boxes: [], curves: [] });
  const watch = (name, note) => {
    const original = CanvasRenderingContext2D.prototype[name];
    CanvasRenderingContext2D.prototype[name] = function (...parts) {
      note(this, ...parts);
      return original.apply(this, parts);
    };
  };
  let start;
  clear();
  watch("scale", clear);
  watch("fillText", (pen, text, left, y) =>
    drawing.texts.push({ text, left, right: left + pen.measureText(text).width, y, colour: pen.fillStyle }),
  );
  watch("fillRect", (pen, left, top, width, height) =>
    drawing.boxes.push({ left, right: left + width, y: top + height / 2, height, colour: pen.fillStyle }),
  );
  watch("moveTo", (_, x, y) => (start = { x, y }));
  watch("bezierCurveTo", (_, ...parts) => drawing.curves.push({ from: start, to: { x: parts[4], y: parts[5] } }));
}

export const browser = new Chromium();

export async function start(profile) {
  await browser.start(profile);
  await browser.send("Page.addScriptToEvaluateOnNewDocument", { source: `(${watchCanvas})()` });
  await browser.send("Emulation.setFocusEmulationEnabled", { enabled: true });
}

/** Opens the file at each width, and takes the steps. A failure does not stop later checks. */
export async function check(name, file, steps, widths = [WIDTHS[0]]) {
  for (const width of name.includes(process.env.ONLY ?? "") ? widths : []) {
    try {
      browser.errors.length = 0;
      await browser.resize(width, 760);
      await browser.prefer("light");
      await browser.open(file);
      await browser.value("0");
      assert.equal(browser.requests.length, 1, "a page loads nothing but itself");
      await steps();
      assert.deepEqual(browser.errors, []);
      console.log(`passed: ${name}, at ${width}`);
    } catch (error) {
      console.log(`FAILED: ${name}, at ${width}\n${error.stack ?? JSON.stringify(error)}`);
      process.exitCode = 1;
    }
    if (process.env.SCREENSHOTS) {
      await browser.screenshot(`${process.env.SCREENSHOTS}/${name.replace(/\W+/g, "-")}-${width}.png`);
    }
  }
}

export const shows = async (selector, pattern) => assert.match(await browser.text(selector), pattern);

export const all = (selector, expression = "it.innerText") =>
  browser.value(`[...document.querySelectorAll(${JSON.stringify(selector)})].map((it) => ${expression})`);

/** A colour of style.css, as a canvas spells it. */
export const colour = (name) =>
  browser.valueNow(`getComputedStyle(document.documentElement).getPropertyValue("--${name}").trim()`);

/** What can be seen of the chart. Its coordinates are the canvas's. */
export async function chart() {
  const { texts, boxes, curves, x, y, width, height } = await browser.value(
    "{ ...drawing, ...document.querySelector('canvas').getBoundingClientRect().toJSON() }",
  );
  const unit = texts.find(({ text }) => /^(virtual time|event number|time since the start)$/.test(text));
  const inRows = (part) => part.y > unit.y + 14 && part.y < height - 6;
  const labels = texts.filter((part) => inRows(part) && part.left < LABEL_WIDTH - 20);
  return {
    width,
    curves,
    unit: unit.text,
    labels,
    ticks: texts.filter((part) => part.y === unit.y && part !== unit),
    aboveAxis: texts.filter((part) => part.y < unit.y && part.left > LABEL_WIDTH - 20),
    boxes: boxes.filter(inRows),
    /** The texts and boxes in the first row whose label matches. */
    row(pattern) {
      const label = labels.find(({ text }) => pattern.test(text));
      assert.ok(label, `a row ${pattern} is in view, among: ${labels.map(({ text }) => text).join("; ")}`);
      const within = (part) => Math.abs(part.y - label.y) < 10 && part.right > LABEL_WIDTH && part.left < width;
      return { y: label.y, texts: texts.filter(within), boxes: boxes.filter(within) };
    },
    /** Where the line of the failure is, if that is in view. */
    async failureX() {
      const red = await colour("failure");
      const line = boxes.find((box) => box.colour === red && box.height === height);
      return line && line.left >= LABEL_WIDTH && line.right <= width ? line.left + 1 : undefined;
    },
    click: (part, share = 0.5) => browser.clickAt(x + part.left + (part.right - part.left) * share, y + part.y),
  };
}

/** The highlight of the selected event, if that is in view. */
export async function selectedMark() {
  const { boxes, width } = await chart();
  const [ink, chosen] = [await colour("ink"), await colour("chosen")];
  return boxes.find(
    (box, place) =>
      box.colour === ink && boxes[place + 1]?.colour === chosen && box.left >= LABEL_WIDTH - 10 && box.right <= width,
  );
}

/** The index and the time in seconds that the details give. */
export async function selected() {
  const [, index, amount, unit] = /Event (\d+), at ([\d.]+) (\S*s)/.exec(await browser.text("#details"));
  return { index: Number(index), seconds: amount * ({ s: 1, ms: 1e-3, ns: 1e-9 }[unit] ?? 1e-6) };
}

/** Whether the element lies within what its scrolling container shows. */
export async function isInView(selector, container) {
  const [inner, outer] = [await browser.box(selector), await browser.box(container)];
  return inner.height > 0 && inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1;
}

/** Types over whatever is in the search box. */
export async function search(text) {
  await browser.click("#search");
  await browser.value("document.querySelector('#search').select()");
  await browser.send("Input.insertText", { text });
}

/** Presses "Copy" and pastes into the search box, which is how a person would see what was copied. */
export async function copyAndPaste() {
  await browser.click("button.copy");
  await browser.until("document.querySelector('button.copy').innerText !== 'Copy'");
  await browser.click("#search");
  await browser.press("v", { commands: ["paste"] });
  return (await all("#search", "it.value"))[0];
}

/** Which rows a page opens with depends on its explanation. */
export async function showAllRows() {
  await browser.click("#all-rows");
  await scrollChart(0);
}

export async function scrollChart(pixels) {
  await browser.value(`document.querySelector("#rows").scrollTop = ${pixels}`);
}

/** Scrolls down the chart until the row is in view. */
export async function scrollTo(pattern) {
  for (let pixels = 0; pixels < 3000; pixels += 150) {
    await scrollChart(pixels);
    if ((await chart()).labels.some(({ text }) => pattern.test(text))) break;
  }
  return chart();
}

export function assertApart(parts) {
  const inOrder = [...parts].sort((one, other) => one.left - other.left);
  for (const [place, part] of inOrder.slice(1).entries()) {
    assert.ok(inOrder[place].right <= part.left + 0.5, `"${inOrder[place].text}" runs into "${part.text}"`);
  }
}

export async function assertNothingSticksOut() {
  const tooWide = await all(
    "html, header, #list, #details",
    "it.scrollWidth > it.clientWidth ? it.tagName + it.id : ''",
  );
  assert.deepEqual(tooWide.filter(Boolean), []);
}
