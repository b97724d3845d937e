// Moves about the drawing: zooming, dragging, and the arrow keys.

import { byId, clamp } from "./util.js";

const MARGIN = 24;
/** Unless it is asked for, the drawing never shrinks further than text can be read. */
const READABLE = 0.8;
const DIRECTIONS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

/** @param {() => void} onBackground Called for a click on nothing. */
export function createViewport(onBackground) {
  const [port, extent, canvas] = ["viewport", "extent", "canvas"].map(byId);
  let size = { width: 1, height: 1 };
  let scale = 1;
  let isChosen = false;
  const room = () => Math.max(port.clientWidth - 2 * MARGIN, 200);

  /**
   * Keeps the middle of the view where it is.
   * @param {number} wanted
   */
  function setScale(wanted) {
    const [x, y] = [port.clientWidth / 2, port.clientHeight / 2];
    const growth = clamp(wanted, 0.05, 2.5) / scale;
    const [left, top] = [(port.scrollLeft + x) * growth - x, (port.scrollTop + y) * growth - y];
    scale *= growth;
    canvas.style.transform = `scale(${scale})`;
    Object.assign(extent.style, { width: `${size.width * scale}px`, height: `${size.height * scale}px` });
    port.scrollTo(left, isChosen ? top : port.scrollTop);
  }

  /** @param {number} wanted */
  function choose(wanted) {
    isChosen = true;
    setScale(wanted);
  }

  const fit = () => choose(Math.min(1, room() / size.width, (port.clientHeight - 2 * MARGIN) / size.height));
  byId("zoom-in").addEventListener("click", () => choose(scale * 1.25));
  byId("zoom-out").addEventListener("click", () => choose(scale / 1.25));
  byId("zoom-fit").addEventListener("click", fit);
  port.addEventListener("keydown", (event) => moveFocus(canvas, event));
  dragToScroll(port, onBackground);

  /** @param {{width: number, height: number}} drawn */
  function show(drawn) {
    size = drawn;
    setScale(isChosen ? scale : clamp(room() / size.width, READABLE, 1));
    port.scrollLeft = (port.scrollWidth - port.clientWidth) / 2;
  }
  return { canvas, room, show };
}

/** @param {HTMLElement} port @param {() => void} onBackground */
function dragToScroll(port, onBackground) {
  const isBackground = (/** @type {Event} */ { target }) =>
    target instanceof Element && !target.closest("button, .edge");
  let travelled = 0;
  port.addEventListener("pointerdown", () => {
    travelled = 0;
  });
  port.addEventListener("mousemove", (event) => {
    if (event.buttons !== 1) return;
    travelled += Math.abs(event.movementX) + Math.abs(event.movementY);
    port.scrollBy(-event.movementX, -event.movementY);
  });
  port.addEventListener("click", (event) => {
    if (travelled < 4 && isBackground(event)) onBackground();
  });
}

/**
 * Goes to the nearest button in the key's direction.
 * @param {HTMLElement} canvas
 * @param {KeyboardEvent} event
 */
function moveFocus(canvas, event) {
  const direction = DIRECTIONS.get(event.key);
  if (!direction || event.altKey || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  const from = event.target.getBoundingClientRect();
  const candidates = [...canvas.querySelectorAll("button")].flatMap((node) => {
    const to = node.getBoundingClientRect();
    const [dx, dy] = [
      separation(from.left, from.right, to.left, to.right),
      separation(from.top, from.bottom, to.top, to.bottom),
    ];
    const [ahead, astray] = [dx * direction[0] + dy * direction[1], Math.abs(dx * direction[1] + dy * direction[0])];
    return ahead > 0 ? [{ node, cost: ahead + 3 * astray + (astray > 0 ? 20 : 0) }] : [];
  });
  candidates.sort((a, b) => a.cost - b.cost)[0]?.node.focus();
}

/** The signed gap between two ranges, or 0 if they overlap. @type {(...ends: number[]) => number} */
const separation = (start, end, otherStart, otherEnd) => Math.max(0, otherStart - end) - Math.max(0, start - otherEnd);
