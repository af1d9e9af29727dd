// Draws boxes and text on a canvas, in the colours of style.css. A style is the name of one of its variables.
"use strict";

const FONT = "12px system-ui, sans-serif";

/** @typedef {{bold?: boolean, halo?: boolean}} Lettering A halo keeps lines that pass behind text clear of it. */

class Pen {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    /** @type {Map<string, string>} */ this.colours = new Map();
    this.bold = false;
  }

  /** @param {number} width @param {number} height */
  clear(width, height) {
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.context, { textBaseline: "middle", font: FONT, lineJoin: "round" });
    this.bold = false;
    // The system may have changed between light and dark.
    this.colours.clear();
  }

  /** @param {string} style */
  colour(style) {
    return entryOf(this.colours, style, () => getComputedStyle(this.canvas).getPropertyValue(`--${style}`));
  }

  /** @param {string} style @param {number} x @param {number} y @param {number} width @param {number} height */
  box(style, x, y, width, height) {
    this.context.fillStyle = this.colour(style);
    if (Math.abs(x) < 1e6) this.context.fillRect(x, y, width, height);
  }

  /**
   * A box with round ends, between `left` and `right`.
   * @param {string} style @param {number} left @param {number} right @param {number} y @param {number} radius
   */
  pill(style, left, right, y, radius) {
    this.context.fillStyle = this.colour(style);
    this.context.beginPath();
    this.context.arc(left + radius, y, radius, Math.PI / 2, -Math.PI / 2);
    this.context.arc(right - radius, y, radius, -Math.PI / 2, Math.PI / 2);
    this.context.fill();
  }

  /** @param {string} text */
  measure(text, bold = false) {
    if (bold !== this.bold) this.context.font = bold ? `bold ${FONT}` : FONT;
    this.bold = bold;
    return this.context.measureText(text).width;
  }

  /**
   * As much of the text as there is room for, or nothing if that is too little to read.
   * @param {string} text @param {number} room
   */
  fit(text, room, bold = false) {
    if (room < 8) return "";
    if (text.length <= 300 && this.measure(text, bold) <= room) return text;
    const length = firstWhere(Math.min(text.length, 300), (n) => this.measure(`${text.slice(0, n + 1)}…`, bold) > room);
    return length < 4 ? "" : `${text.slice(0, length)}…`;
  }

  /**
   * Writes what fits, and gives its width.
   * @param {string} text @param {string} style @param {number} x @param {number} y @param {number} room
   * @param {Lettering} lettering
   */
  write(text, style, x, y, room = Infinity, { bold = false, halo = false } = {}) {
    const fitted = this.fit(text, room, bold);
    if (fitted === "") return 0;
    if (halo) {
      Object.assign(this.context, { strokeStyle: this.colour("paper"), lineWidth: 4 });
      this.context.strokeText(fitted, x, y);
    }
    const width = this.measure(fitted, bold);
    this.context.fillStyle = this.colour(style);
    this.context.fillText(fitted, x, y);
    return width;
  }

  /** @param {string} text @param {string} style @param {number} x @param {number} y */
  writeCentred(text, style, x, y, bold = false) {
    this.write(text, style, x - this.measure(text, bold) / 2, y, Infinity, { bold });
  }
}
