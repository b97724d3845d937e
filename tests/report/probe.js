// What a test's script can do in the page.

/** @param {string} selector */
export const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {string} selector */
export const texts = (selector) => all(selector).map((node) => node.textContent);

/** @param {string} selector */
export const titles = (selector) => all(selector).map((node) => node.title);

/**
 * Clicks what has this tooltip or text.
 * @param {string} selector
 * @param {string} name
 */
export function click(selector, name) {
  const found = all(selector).find((node) => node.title === name || node.textContent === name);
  if (!found) throw new Error(`no ${selector} is named ${name}`);
  found.dispatchEvent(new MouseEvent("click", { bubbles: true }));
}

/** @param {string} key */
export function press(key) {
  document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
}

/** @param {string} text */
export function type(text) {
  const box = /** @type {HTMLInputElement} */ (document.activeElement);
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

/** What would make the drawing hard to read. */
export function flaws() {
  const boxes = all(".node, .count").map((node) => node.getBoundingClientRect());
  /** @param {DOMRect} a @param {DOMRect} b */
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const scrolling = all("html, #viewport").filter((node) => node.scrollWidth > node.clientWidth);
  return {
    overlaps: boxes.filter((box, index) => boxes.slice(0, index).some((other) => meet(box, other))).length,
    tiny: boxes.filter((box) => box.height < 16).length,
    sideways: scrolling.length,
  };
}

/**
 * Leaves the script's result in the page, as JSON that dumping the DOM does not change.
 * @param {() => unknown} script
 */
export function report(script) {
  /** @type {{errors: string[], value?: unknown}} */
  const outcome = { errors: [] };
  addEventListener("error", (event) => outcome.errors.push(event.message));
  try {
    outcome.value = script();
  } catch (error) {
    outcome.errors.push(`${error}`);
  }
  const escaped = (/** @type {string} */ character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const output = document.body.appendChild(document.createElement("output"));
  output.textContent = JSON.stringify(outcome).replace(/[<>&\u00a0]/g, escaped);
}
