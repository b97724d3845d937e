// Small helpers for elements, lists and wording.

/**
 * Strings become text nodes, so no name is ever parsed as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} className @param {() => void} action @param {(Node | string)[]} children */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

/** @param {string} tag @param {Record<string, string>} attributes */
export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** @template T @param {T | null | undefined} value @returns {T} */
export function present(value) {
  if (value === null || value === undefined) throw new Error("a value that must exist is missing");
  return value;
}

/** @param {string} id */
export function byId(id) {
  return present(document.getElementById(id));
}

/** @template K, V @param {Map<K, V>} map @param {K} key @param {() => V} make @returns {V} */
export function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return present(map.get(key));
}

/** @template T, K @param {Iterable<T>} items @param {(item: T) => K} keyOf */
export function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) entry(groups, keyOf(item), () => []).push(item);
  return groups;
}

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

/** @param {number[]} numbers */
export function most(numbers) {
  return numbers.reduce((largest, number) => Math.max(largest, number), 0);
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : `${noun.replace(/y$/, "ie")}s`}`;
}

export const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

const ruler = present(document.createElement("canvas").getContext("2d"));

/** @param {string} text @param {string} font Weight and size, as in drawing.css. */
export function widthOf(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return Math.ceil(ruler.measureText(text).width);
}
