// Keeps the page's state after the "#" of its address, so that a link, Back and Forward lead to the same view.
"use strict";

/** Browsers refuse a page that changes its address many times a second. */
const ADDRESS_PAUSE_MS = 350;

class Address {
  /**
   * @param {() => Record<string, string>} save
   * @param {(state: URLSearchParams) => void} restore It has to take anything, since anyone can write an address.
   */
  constructor(save, restore) {
    this.save = save;
    this.timer = 0;
    /** The state that the address stands for, although it may spell it in another way, or be empty. */
    this.written = "";
    const read = () => {
      restore(new URLSearchParams(location.hash.slice(1)));
      this.written = this.state();
    };
    read();
    addEventListener("popstate", read);
    // A click may be on a link, and Back has to return to the view as it is now.
    addEventListener("click", () => this.write("replaceState"));
  }

  state() {
    return new URLSearchParams(this.save()).toString();
  }

  /** @param {"pushState" | "replaceState"} how */
  write(how) {
    const state = this.state();
    if (state === this.written) return;
    this.written = state;
    try {
      history[how](null, "", `#${state}`);
    } catch {
      // A page in a sandboxed frame may not change its address, and works without.
    }
  }

  /** For a small change, such as a step or a part of a drag. */
  update() {
    if (this.timer !== 0) return;
    this.timer = setTimeout(() => {
      this.timer = 0;
      this.write("replaceState");
    }, ADDRESS_PAUSE_MS);
  }

  /**
   * For a jump, which Back undoes.
   * @param {() => void} change
   */
  jump(change) {
    this.write("replaceState");
    change();
    this.write("pushState");
  }
}
