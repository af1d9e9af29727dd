// Drives headless Chromium through the DevTools protocol on a pipe, with real mouse and keyboard events.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

export class Chromium {
  /** Exceptions and console errors. */
  errors = [];
  /** Every address that a page asked for. */
  requests = [];
  #waiting = new Map();
  #count = 0;
  #session;
  #loaded = () => {};

  async start(profile) {
    const flags = [
      "--headless",
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--disable-smooth-scrolling",
      // A page that Back returns to is loaded again, which is the harder case for it.
      "--disable-features=BackForwardCache",
      "--disable-dev-shm-usage",
      "--remote-debugging-pipe",
      `--user-data-dir=${profile}`,
      // Chromium does not start as root with its sandbox.
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ];
    this.process = spawn(process.env.CHROMIUM ?? "chromium", flags, {
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    });
    this.exited = once(this.process, "exit");
    let unread = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      messages.forEach((message) => this.#receive(JSON.parse(message)));
    });
    const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
    this.#session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    for (const domain of ["Page", "Runtime", "Network", "Log"]) await this.send(`${domain}.enable`);
  }

  resize(width, height) {
    return this.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
  }

  /** "light" or "dark", as the system's setting. */
  prefer(value) {
    return this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] });
  }

  async stop() {
    this.#session = undefined;
    this.send("Browser.close");
    await this.exited;
  }

  #receive({ id, method, params, result, error }) {
    if (id) this.#waiting.get(id)[error ? "reject" : "resolve"](error ?? result);
    else if (method === "Page.loadEventFired") this.#loaded();
    else if (method === "Runtime.exceptionThrown") this.errors.push(params.exceptionDetails.exception.description);
    else if (method === "Log.entryAdded" && params.entry.level === "error") this.errors.push(params.entry.text);
    else if (method === "Network.requestWillBeSent") this.requests.push(params.request.url);
  }

  send(method, params = {}) {
    const id = ++this.#count;
    this.process.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  /** Does something that leads to another page, and waits for that. */
  async navigate(action) {
    const loaded = new Promise((resolve) => (this.#loaded = resolve));
    await action();
    await loaded;
  }

  /** It starts afresh, even if only the part after "#" differs from the page that is open. */
  async open(path, hash = "") {
    const file = pathToFileURL(path).href;
    const isOpen = (await this.valueNow("location.href")).split("#")[0] === file;
    for (const url of [...(isOpen ? ["about:blank"] : []), file + hash]) {
      this.requests.length = 0;
      await this.navigate(() => this.send("Page.navigate", { url }));
    }
  }

  /** Goes Back with -1 and Forward with 1, within a page or between pages. */
  async travel(way) {
    const { currentIndex, entries } = await this.send("Page.getNavigationHistory");
    const entry = entries[currentIndex + way];
    const isSamePage = entry.url.split("#")[0] === entries[currentIndex].url.split("#")[0];
    const go = () => this.send("Page.navigateToHistoryEntry", { entryId: entry.id });
    if (!isSamePage) return this.navigate(go);
    await this.value(`void (window.arrived = new Promise((done) => addEventListener("popstate", () => done())))`);
    await go();
    await this.value("window.arrived");
  }

  /** Waits for the expression to be true. It gives up by a count of frames, which a busy machine only stretches. */
  async until(expression) {
    for (let tries = 0; !(await this.value(expression)); ++tries) {
      if (tries > 1000) throw new Error(`it never came to be that ${expression}`);
    }
  }

  /** The expression's value, once what is pending has been drawn. */
  value(expression) {
    const drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))";
    return this.valueNow(`${drawn}.then(() => (${expression}))`);
  }

  async valueNow(expression) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(`${expression}: ${exceptionDetails.exception?.description}`);
    return result.value;
  }

  text(selector) {
    return this.value(`document.querySelector(${JSON.stringify(selector)}).innerText`);
  }

  mouse(type, x, y, more = {}) {
    return this.send("Input.dispatchMouseEvent", { type, x, y, button: "left", clickCount: 1, ...more });
  }

  async clickAt(x, y) {
    await this.mouse("mousePressed", x, y);
    await this.mouse("mouseReleased", x, y);
  }

  box(selector) {
    return this.value(`document.querySelector(${JSON.stringify(selector)}).getBoundingClientRect().toJSON()`);
  }

  async click(selector) {
    const box = await this
      .value(`((it) => (it.scrollIntoView({ block: "nearest" }), it.getBoundingClientRect().toJSON()))(
      document.querySelector(${JSON.stringify(selector)}))`);
    if (box.width === 0) throw new Error(`${selector} is not shown`);
    await this.clickAt(box.x + box.width / 2, box.y + box.height / 2);
  }

  async drag(x, y, toX, toY) {
    await this.mouse("mousePressed", x, y);
    await this.mouse("mouseMoved", toX, toY, { buttons: 1 });
    await this.mouse("mouseReleased", toX, toY);
  }

  /** The key's own effect happens too, such as an arrow's on a menu. */
  async press(key, { shift = false, commands = [] } = {}) {
    const windowsVirtualKeyCode = { Enter: 13, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40 }[key];
    for (const type of ["keyDown", "keyUp"]) {
      await this.send("Input.dispatchKeyEvent", {
        type,
        key,
        windowsVirtualKeyCode,
        modifiers: shift ? 8 : 0,
        commands,
      });
    }
  }

  async screenshot(path) {
    await this.value("0");
    writeFileSync(path, Buffer.from((await this.send("Page.captureScreenshot")).data, "base64"));
  }
}
