// What the other scripts share. Text from the trace or the address only ever becomes text nodes.
"use strict";

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @type {(text: string) => string} So that one line cannot fill a panel. */
const shortened = (text) => (text.length > 320 ? `${text.slice(0, 300)}…` : text);

/** @param {[string, Node | string][]} pairs */
function pairTable(pairs) {
  const rows = pairs.map(([label, value]) =>
    element(
      "tr",
      "",
      Object.assign(element("th", "", label), { title: label }),
      element("td", "", element("pre", "", value)),
    ),
  );
  return element("table", "pairs", ...rows);
}

/** @type {(value: number, least: number, most: number) => number} `most` wins if the two cross. */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => V} make
 * @returns {V}
 */
function entryOf(map, key, make) {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/**
 * The first place in [0, size] for which `reached` holds, if it then holds for all later ones.
 * @param {number} size
 * @param {(place: number) => boolean} reached
 */
function firstWhere(size, reached) {
  let low = 0;
  for (let high = size; low < high;) {
    const middle = (low + high) >> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * With as many digits as tell it from a time that is `step` away.
 * @param {number} nanoseconds
 * @param {number} step
 */
function timeText(nanoseconds, step = 1) {
  if (nanoseconds === 0) return "0";
  const power = clamp(Math.floor(Math.log10(Math.max(nanoseconds, step)) / 3), 0, 3);
  const digits = Math.max(0, 3 * power - Math.floor(Math.log10(step)));
  return `${Number((nanoseconds / 1000 ** power).toFixed(digits))} ${["ns", "µs", "ms", "s"][power]}`;
}
