// Arranges the members of an unfolded family.

import { layOut } from "./layers.js";
import { bundled, linksWithin } from "./model.js";
import { rankItems } from "./ranks.js";
import { clamp, groupBy, most, widthOf } from "./util.js";

/** @import { Bundle, Family, Item, Library } from "./model.js" */
/** @import { Box, Route } from "./layers.js" */
/**
 * @typedef {Box & {label: string, caption: string}} Tile
 * @typedef {{tiles: Tile[], routes: Route[], width: number, height: number}} Block
 * @typedef {Block & {notes: string[], hidden: number}} Interior `hidden` arrows are drawn only on request.
 */

/** With more arrows than these, a plain grid reads better than a graph. */
const MOST_INNER_ARROWS = 24;
const CELL = { height: 24, gap: 5 };
const BLOCK_GAP = 22;

/**
 * Members that use each other get small graphs of their own, above a grid of the rest.
 * @param {Family} family
 * @param {number} room
 * @param {boolean} allEdges
 * @returns {Interior}
 */
export function unfold(family, room, allEdges) {
  const links = linksWithin(family).filter(({ from, to }) => from !== to);
  const hidden = links.length > MOST_INNER_ARROWS ? links.length : 0;
  const isGridOnly = hidden > 0 && !allEdges;
  const bundles = isGridOnly ? [] : bundled(links);
  const prefix = sharedPrefix(family.members);
  const tiles = family.members.map((item) => {
    const label = item.name.slice(prefix.length);
    const width = clamp(widthOf(label, "12px") + (item.cycle ? 32 : 18), 56, Math.min(room, 280));
    return { item, label, caption: "", x: 0, y: 0, width, height: CELL.height };
  });

  const islandOf = islands(bundles);
  const tilesByIsland = groupBy(tiles, (tile) => islandOf.get(tile.item));
  /** @type {Block[]} */
  const blocks = [...groupBy(bundles, (bundle) => islandOf.get(bundle.from))].map(([island, own]) => {
    const tiles = tilesByIsland.get(island) ?? [];
    return { tiles, ...layOut(tiles, own, rankItems([...(island ?? [])], own).rankOf, { room, rowGap: 34 }) };
  });
  const rest = tilesByIsland.get(undefined);
  if (rest) blocks.push(grid(rest, room));

  const notes = [prefix && `names begin with ${prefix}`, isGridOnly ? "select one to see its edges" : ""];
  return { ...shelve(blocks, room), notes, hidden };
}

/** @param {Block} block @param {number} right @param {number} down */
export function shift({ tiles, routes }, right, down) {
  for (const rect of new Set([...tiles, ...routes.flatMap((route) => route.stops)])) {
    rect.x += right;
    rect.y += down;
  }
}

/**
 * For each end of an arrow, all that arrows join it to.
 * @param {Bundle[]} bundles
 */
function islands(bundles) {
  /** @type {Map<Item, Set<Item>>} */
  const islandOf = new Map();
  for (const { from, to } of bundles) {
    if (islandOf.get(from)?.has(to)) continue;
    const joined = new Set([from, to].flatMap((end) => [...(islandOf.get(end) ?? [end])]));
    for (const item of joined) islandOf.set(item, joined);
  }
  return islandOf;
}

/**
 * Sets blocks side by side, and starts a new line where one does not fit.
 * @param {Block[]} blocks
 * @param {number} room
 */
function shelve(blocks, room) {
  let [left, top, width, height] = [0, 0, 0, 0];
  for (const block of blocks) {
    if (left > 0 && left + block.width > room) [left, top] = [0, height + BLOCK_GAP];
    shift(block, left, top);
    [width, height] = [Math.max(width, left + block.width), Math.max(height, top + block.height)];
    left += block.width + BLOCK_GAP;
  }
  const [tiles, routes] = [blocks.flatMap((block) => block.tiles), blocks.flatMap((block) => block.routes)];
  return { tiles, routes, width, height };
}

/** @param {Tile[]} tiles @param {number} room @returns {Block} */
function grid(tiles, room) {
  // One long name must not widen every cell, so the longest tenth may be cut.
  const usual = tiles.map((tile) => tile.width).sort((a, b) => a - b)[Math.floor(tiles.length * 0.9)];
  const columns = clamp(Math.floor((room + CELL.gap) / (usual + CELL.gap)), 1, Math.ceil(Math.sqrt(tiles.length)));
  const width = Math.min(most(tiles.map((tile) => tile.width)) + 16, (room + CELL.gap) / columns - CELL.gap);
  const rows = Math.ceil(tiles.length / columns);
  tiles.forEach((tile, index) => {
    tile.width = width;
    tile.x = Math.floor(index / rows) * (width + CELL.gap) + width / 2;
    tile.y = (index % rows) * (CELL.height + CELL.gap);
  });
  const height = rows * (CELL.height + CELL.gap) - CELL.gap;
  return { tiles, routes: [], width: most(tiles.map(({ x }) => x + width / 2)), height };
}

/**
 * What every name begins with, up to a separator, if that is long enough to be in the way.
 * @param {Library[]} members
 */
function sharedPrefix(members) {
  const candidates = [...members[0].name.matchAll(/[-_.]/g)].map(({ index }) => members[0].name.slice(0, index + 1));
  const shared = candidates.filter((start) => members.every(({ name }) => name.startsWith(start) && name !== start));
  const longest = shared.at(-1) ?? "";
  return members.length > 1 && longest.length > 4 ? longest : "";
}
