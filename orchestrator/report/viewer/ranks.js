// Decides which box goes above which. Nothing recurses, since the graph is the user's.

import { isCyclic, isInferred } from "./model.js";
import { most, present } from "./util.js";

/** @import { Bundle, Item } from "./model.js" */
/** @typedef {{above: Vertex[], below: Vertex[], rank: number}} Vertex */

/**
 * Users come before what they use. `implied` are the arrows outside any cycle whose ends a longer path also joins.
 * @param {Item[]} items
 * @param {Bundle[]} bundles
 */
export function rankItems(items, bundles) {
  /** @type {Map<Item, Vertex>} */
  const vertices = new Map(items.map((item) => [item, { above: [], below: [], rank: 0 }]));
  const vertex = (/** @type {Item} */ item) => present(vertices.get(item));

  // An arrow that would close a loop points upwards. Declared ones go in first, so that a host is above its family.
  const inferred = (/** @type {Bundle} */ bundle) => Number(bundle.links.every(isInferred));
  const downward = [...bundles]
    .sort((a, b) => inferred(a) - inferred(b))
    .filter(({ from, to }) => {
      if (descendants([vertex(to)]).has(vertex(from))) return false;
      vertex(from).below.push(vertex(to));
      vertex(to).above.push(vertex(from));
      return true;
    });

  const order = topDown([...vertices.values()]);
  for (const next of order) next.rank = most(next.above.map((user) => user.rank + 1));
  const last = most(order.map((next) => next.rank));
  for (const next of order.reverse()) {
    if (next.below.length > next.above.length) next.rank = Math.min(...next.below.map((used) => used.rank)) - 1;
    if (next.below.length + next.above.length === 0) next.rank = last + 1;
  }

  const far = new Map(order.map((next) => [next, descendants(next.below.flatMap((used) => used.below))]));
  const implied = downward.filter(
    ({ from, to, links }) => far.get(vertex(from))?.has(vertex(to)) && !links.some(isCyclic),
  );
  return { rankOf: (/** @type {Item} */ item) => vertex(item).rank, implied: new Set(implied) };
}

/**
 * With the starts themselves.
 * @param {Vertex[]} starts
 */
function descendants(starts) {
  const found = new Set(starts);
  for (const vertex of found) for (const next of vertex.below) found.add(next);
  return found;
}

/** @param {Vertex[]} vertices */
function topDown(vertices) {
  const waiting = new Map(vertices.map((vertex) => [vertex, vertex.above.length]));
  const order = vertices.filter((vertex) => vertex.above.length === 0);
  for (const vertex of order) {
    for (const next of vertex.below) {
      waiting.set(next, present(waiting.get(next)) - 1);
      if (waiting.get(next) === 0) order.push(next);
    }
  }
  return order;
}
