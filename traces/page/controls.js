// Connects the buttons, the keys, the mouse and the dividers to the page, and starts it.
"use strict";

/** @param {Page} page */
function listenToButtons(page) {
  const { chart, view, model, address } = page;
  const jumps = {
    "to-failure": () => page.goToFailure(),
    fit: () => page.showWholeRun(),
    "by-time": () => view.setAxis(true),
    "by-order": () => view.setAxis(false),
    "all-rows": () => {
      chart.showRows(model.rows);
      if (page.selectedInView) chart.reveal(page.selectedInView);
    },
    "lead-up-rows": () => chart.showRows(model.leadUpRows),
  };
  for (const [id, change] of Object.entries(jumps)) byId(id).onclick = () => address.jump(change);
  byId("flag").onclick = () => page.run.failure && page.pick(page.run.failure);
  byId("zoom-in").onclick = () => page.zoom(2);
  byId("zoom-out").onclick = () => page.zoom(0.5);
  for (const tab of byId("tabs").children) {
    tab.addEventListener("click", () => {
      page.lists.tab = tab.id.slice("tab-".length);
      chart.redraw();
    });
  }
}

/** @param {Page} page */
function listenToKeys(page) {
  const box = page.searchBox;
  /** Where typing last left the reader. If they have moved since, the search goes on from there. */
  let leftAt = -1;
  box.oninput = () => {
    if (page.place !== leftAt) page.searchStart = page.place;
    if (page.query === "") page.address.jump(() => page.search(box.value));
    else page.search(box.value);
    leftAt = page.place;
  };
  box.onkeydown = ({ key, shiftKey }) => {
    if (key === "Enter") page.searchOn(shiftKey ? -1 : 1);
  };
  /** @type {Map<string, () => void>} */
  const actions = new Map([
    ["ArrowRight", () => page.step(1)],
    ["ArrowLeft", () => page.step(-1)],
    ["+", () => page.zoom(2)],
    ["=", () => page.zoom(2)],
    ["-", () => page.zoom(0.5)],
    ["/", () => box.focus()],
  ]);
  document.onkeydown = (press) => {
    const action = actions.get(press.key);
    if (!action || press.target === box || press.defaultPrevented || press.ctrlKey || press.metaKey || press.altKey)
      return;
    press.preventDefault();
    action();
  };
}

/** @param {Page} page */
function listenToChart(page) {
  const { chart, view } = page;
  const canvas = chart.canvas;
  let [lastX, dragged] = [0, 0];
  canvas.onpointerdown = (pointer) => {
    [lastX, dragged] = [pointer.clientX, 0];
    canvas.setPointerCapture(pointer.pointerId);
  };
  canvas.onpointermove = ({ pointerId, clientX, offsetX, offsetY }) => {
    if (canvas.hasPointerCapture(pointerId)) {
      view.pan(lastX - clientX);
      [lastX, dragged] = [clientX, dragged + Math.abs(lastX - clientX)];
      return;
    }
    const target = chart.targetAt(offsetX, offsetY);
    const row = offsetX < LABEL_WIDTH ? chart.rowAt(offsetY) : undefined;
    canvas.style.cursor = target ? "pointer" : "grab";
    if (target)
      canvas.title = `${target.event.when} ${target.event.job?.title ?? ""} ${target.words ?? target.event.what}`;
    else canvas.title = row ? rowTitle(row) : "";
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    const target = chart.targetAt(offsetX, offsetY);
    if (target && dragged < 5) page.pick(target.event, offsetY < AXIS_HEIGHT);
  };
  /** @param {WheelEvent} wheel */
  const turn = (wheel) => {
    if (wheel.ctrlKey || wheel.metaKey) view.zoom(Math.exp(-wheel.deltaY / 200), view.positionAt(wheel.offsetX));
    else if (wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) view.pan(wheel.deltaX || wheel.deltaY);
    else return;
    wheel.preventDefault();
  };
  canvas.addEventListener("wheel", turn, { passive: false });
}

/**
 * A divider sets the size of the element before it, by a drag or by the arrow keys. A double click undoes that.
 * @param {HTMLElement} divider @param {"height" | "width"} size
 */
function listenToDivider(divider, size) {
  const [pane, whole] = /** @type {HTMLElement[]} */ ([divider.previousElementSibling, divider.parentElement]);
  const axis = size === "height" ? "y" : "x";
  /** @param {number} pixels */
  const resize = (pixels) => {
    const percent = clamp((100 * pixels) / whole.getBoundingClientRect()[size], 15, 85);
    pane.style[size] = `${percent}%`;
    divider.setAttribute("aria-valuenow", percent.toFixed());
  };
  divider.onpointerdown = (pointer) => {
    divider.setPointerCapture(pointer.pointerId);
    pointer.preventDefault();
  };
  divider.onpointermove = (pointer) => {
    if (divider.hasPointerCapture(pointer.pointerId)) resize(pointer[axis] - pane.getBoundingClientRect()[axis]);
  };
  divider.ondblclick = () => pane.style.removeProperty(size);
  divider.onkeydown = (press) => {
    const way = (size === "height" ? ["ArrowUp", "ArrowDown"] : ["ArrowLeft", "ArrowRight"]).indexOf(press.key);
    if (way < 0) return;
    press.preventDefault();
    resize(pane.getBoundingClientRect()[size] + (way === 0 ? -ROW_HEIGHT : ROW_HEIGHT));
  };
}

const page = new Page(JSON.parse(byId("data").textContent ?? ""));
listenToButtons(page);
listenToKeys(page);
listenToChart(page);
listenToDivider(byId("row-divider"), "height");
listenToDivider(byId("column-divider"), "width");
