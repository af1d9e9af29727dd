// Draws the explanation's chain: an arrow to each step from each of its causes.
"use strict";

/** @typedef {{x: number, y: number}} Point */

/**
 * It leaves and meets the two marks from above or below, where no words are.
 * @param {Pen} pen @param {Point} from @param {Point} to @param {boolean} strong
 */
function drawArrow(pen, from, to, strong) {
  const isLevel = from.y === to.y;
  if (isLevel && to.x - from.x < 3 * STEP_RADIUS) return;
  const arrives = isLevel || to.y > from.y ? 1 : -1;
  const leaves = isLevel ? -1 : arrives;
  const [start, tip] = [from.y + leaves * STEP_RADIUS, to.y - arrives * STEP_RADIUS];
  const end = tip - arrives * 5;
  const bend = isLevel ? 6 : Math.max(4, Math.abs(end - start) / 2);
  // Arrows within one instant bow out, or they would lie on each other and on the marks between.
  const rows = Math.abs(to.y - from.y) / ROW_HEIGHT;
  const bow = to.x - from.x < 2 * STEP_RADIUS && rows > 1 ? Math.min(14 + 3 * rows, 36) : 0;

  const context = pen.context;
  const colour = pen.colour(strong ? "ink" : "chain");
  Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: strong ? 1.75 : 1.25 });
  context.beginPath();
  context.moveTo(from.x, start);
  context.bezierCurveTo(from.x - bow, start + leaves * bend, to.x - bow, end - arrives * bend, to.x, end);
  context.stroke();
  context.beginPath();
  context.moveTo(to.x, tip);
  context.lineTo(to.x - 4, tip - arrives * 6);
  context.lineTo(to.x + 4, tip - arrives * 6);
  context.fill();
}

/**
 * The arrows of the selected step stand out.
 * @param {Chart} chart
 */
function drawChain(chart) {
  /** @type {(event: TraceEvent) => Point} A canvas draws a curve badly if its ends are very far away. */
  const pointOf = (event) => ({
    x: clamp(chart.view.xOf(event), -2000, chart.view.width + 2000),
    y: chart.topOf(/** @type {Row} */ (event.row)) + ROW_HEIGHT / 2,
  });
  for (const { event, causes } of chart.run.steps) {
    for (const { event: cause } of causes) {
      if (event && cause)
        drawArrow(
          chart.pen,
          pointOf(cause),
          pointOf(event),
          [event, cause].some((it) => it === chart.selected),
        );
    }
  }
}
