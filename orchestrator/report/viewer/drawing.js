// Draws a scene, and marks the selection in it. Boxes are real buttons; only the arrows are SVG.

import { directArrow } from "./curves.js";
import { bundled, emphasis, folded, isCyclic, isInferred, membersOf } from "./model.js";
import { button, counted, element, present, shape } from "./util.js";

/** @import { Arrow } from "./curves.js" */
/** @import { Rect } from "./layers.js" */
/** @import { Family, Item, Library, Subject } from "./model.js" */
/** @import { Tile } from "./interior.js" */
/** @import { Scene } from "./scene.js" */
/**
 * @typedef {{select: (subject: Subject | null) => void, toggle: (family: Family) => void}} Actions
 * @typedef {ReturnType<typeof draw>} Drawing
 */

/** More arrows than these, on top of the drawn ones, hide what the colours already say. */
const MOST_EXTRA_ARROWS = 30;

/** @param {HTMLElement} canvas @param {Scene} scene @param {Actions} actions */
export function draw(canvas, scene, actions) {
  const isOpen = (/** @type {Item} */ item) => item.type === "family" && scene.open.has(item);
  const tiles = new Map(scene.tiles.map((tile) => [tile.item, tile]));
  const nodes = new Map(scene.tiles.map((tile) => [tile.item, drawTile(tile, isOpen(tile.item), actions)]));
  const frames = scene.tiles.filter((tile) => isOpen(tile.item)).map((tile) => place(element("div", "frame"), tile));
  const arrows = scene.arrows.map((arrow) => ({
    bundle: arrow.bundle,
    line: drawArrow(arrow, actions),
    count: drawCount(arrow, actions),
  }));
  const extras = shape("g", {});
  const lines = shape("svg", { width: `${scene.width}`, height: `${scene.height}`, "aria-hidden": "true" });
  lines.append(...arrows.map((arrow) => arrow.line), extras);
  canvas.replaceChildren(...frames, lines, ...nodes.values(), ...arrows.flatMap((arrow) => arrow.count ?? []));

  /** @param {Subject | null} subject */
  function mark(subject) {
    // A family is selected by unfolding it, and then all of it is there to be read.
    const marks = subject && subject.type !== "family" ? emphasis(subject) : null;
    for (const [item, node] of nodes) {
      const among = (/** @type {Set<Library> | undefined} */ set) => membersOf(item).some((member) => set?.has(member));
      const [own, user, provider] = [marks?.own, marks?.users, marks?.providers].map(among);
      const isShut = !isOpen(item);
      node.classList.toggle("selected", isShut && own);
      node.classList.toggle("user", isShut && user);
      node.classList.toggle("provider", isShut && provider);
      node.classList.toggle("dim", isShut && marks !== null && !own && !user && !provider);
    }
    for (const { bundle, line, count } of arrows) {
      const isLit = bundle.links.some((link) => marks?.links.has(link));
      // Arrows share lanes, in which only the topmost shows.
      if (isLit) extras.before(line);
      for (const part of [line, count]) {
        part?.classList.toggle("lit", isLit);
        part?.classList.toggle("dim", marks !== null && !isLit);
      }
    }
    const routed = new Set(arrows.flatMap((arrow) => arrow.bundle.links));
    const missing = [...(marks?.links ?? [])].filter((link) => !routed.has(link));
    const wanted = bundled(missing, (library) => (tiles.has(library) ? library : folded(library)));
    const shown = wanted.length > MOST_EXTRA_ARROWS ? [] : wanted.filter(({ from, to }) => from !== to);
    const tile = (/** @type {Item} */ item) => present(tiles.get(item));
    extras.replaceChildren(
      ...shown.map((bundle) => drawArrow(directArrow(bundle, tile(bundle.from), tile(bundle.to)), actions)),
    );
    for (const line of extras.children) line.classList.add("lit");
  }
  return { nodes, mark };
}

/** @template {HTMLElement} T @param {T} node @param {Rect} rect */
function place(node, { x, y, width, height }) {
  Object.assign(node.style, { left: `${x - width / 2}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return node;
}

/** @param {Tile} tile @param {boolean} isOpen @param {Actions} actions */
function drawTile(tile, isOpen, actions) {
  const { item, label, caption } = tile;
  const isFamily = item.type === "family";
  const action = () => (isFamily ? actions.toggle(item) : actions.select(item));
  const node = button(`node ${isFamily ? "family" : item.kind}`, action, element("span", "name", label));
  if (caption) node.append(element("span", "caption", caption));
  node.title = item.name;
  const isInCycle = membersOf(item).some((member) => member.cycle);
  node.classList.toggle("cycle", isInCycle);
  node.setAttribute(
    "aria-label",
    [item.name, caption, isInCycle && !isFamily && "in a cycle"].filter(Boolean).join(", "),
  );
  if (isFamily) node.setAttribute("aria-expanded", `${isOpen}`);
  else if (item.family) {
    node.classList.add("member");
    // Tab passes a family in one step; the arrow keys move within it.
    node.tabIndex = item === item.family.members[0] ? 0 : -1;
  }
  return place(node, isOpen ? { ...tile, height: 46 } : tile);
}

/** @param {Arrow} arrow @param {Actions} actions */
function drawArrow({ bundle, path, head }, actions) {
  const group = shape("g", { class: "edge" });
  group.classList.toggle("inferred", bundle.links.some(isInferred));
  group.classList.toggle("cycle", bundle.links.some(isCyclic));
  group.classList.toggle(
    "inner",
    bundle.links.every(({ from, to }) => from.family && from.family === to.family),
  );
  group.classList.toggle("many", bundle.links.length > 1);
  const title = shape("title", {});
  title.textContent = `${bundle.from.name} → ${bundle.to.name}`;
  const parts = Object.entries({ reach: path, casing: path, line: path, head }).map(([name, d]) =>
    shape("path", { class: name, d }),
  );
  group.append(title, ...parts);
  group.addEventListener("click", () => actions.select(bundle));
  return group;
}

/** @param {Arrow} arrow @param {Actions} actions */
function drawCount({ bundle, count: spot }, actions) {
  const { from, to, links } = bundle;
  if (!spot) return null;
  const count = button("count", () => actions.select(bundle), `${links.length}`);
  count.classList.toggle("cycle", links.some(isCyclic));
  count.title = `${from.name} → ${to.name}: ${counted(links.length, "edge")}`;
  count.setAttribute("aria-label", count.title);
  Object.assign(count.style, { left: `${spot.x}px`, top: `${spot.y}px` });
  return count;
}
