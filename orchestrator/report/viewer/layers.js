// Places ranked boxes in rows, and keeps a lane free wherever an arrow passes a row.

import { clamp, entry, groupBy, most, present, sum } from "./util.js";

/** @import { Bundle, Item } from "./model.js" */
/**
 * @typedef {{x: number, y: number, width: number, height: number}} Rect `x` is the centre and `y` the top.
 * @typedef {Rect & {item: Item}} Box
 * @typedef {{rect: Rect, row: number, isLane: boolean, above: Slot[], below: Slot[]}} Slot
 * @typedef {{bundle: Bundle, stops: Rect[], upward: boolean}} Route Its stops go from top to bottom.
 */

const BOX_GAP = 20;
const LANE_GAP = 10;
const SWEEPS = 12;

/**
 * Moves `boxes` into place. A rank that is wider than `room` takes several rows.
 * @param {Box[]} boxes
 * @param {Bundle[]} bundles
 * @param {(item: Item) => number} rankOf
 * @param {{room: number, rowGap: number}} space
 */
export function layOut(boxes, bundles, rankOf, { room, rowGap }) {
  const ranks = [...groupBy(boxes, (box) => rankOf(box.item))].sort(([a], [b]) => a - b).map(([, rank]) => rank);
  /** @type {Map<Item, Slot>} */
  const slots = new Map();
  const rows = wrap(ranks, bundles, room).map((boxes, row) =>
    boxes.map((rect) => entry(slots, rect.item, () => newSlot(rect, row, false))),
  );
  const routes = addLanes(rows, bundles, (item) => present(slots.get(item)));

  for (const row of rows) pack(row, Array(row.length).fill(0));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const down = sweep % 2 === 0;
    for (const row of down ? rows : [...rows].reverse()) reorder(row, down);
  }
  const span = Math.max(room, most(rows.map((row) => most(offsets(row)) + outerHalves(row))));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of sweep % 2 ? rows : [...rows].reverse()) {
      const wanted = row.map((slot) => meanX(slot, [...slot.above, ...slot.below]));
      pack(row, wanted, span);
    }
  }

  const rects = rows.flat().map((slot) => slot.rect);
  const left = -most(rects.map((rect) => rect.width / 2 - rect.x));
  for (const rect of rects) rect.x -= left;
  let top = 0;
  for (const row of rows) {
    const height = most(row.map((slot) => slot.rect.height));
    for (const slot of row) Object.assign(slot.rect, { y: top }, slot.isLane && { height });
    // Many arrows need more height to be told apart.
    top += height + rowGap + clamp(sum(row.map((slot) => slot.below.length)) - 6, 0, 24) * 2;
  }
  const width = most(rects.map((rect) => rect.x + rect.width / 2));
  return { routes, width, height: most(rects.map((rect) => rect.y + rect.height)) };
}

/** @param {Rect} rect @param {number} row @param {boolean} isLane @returns {Slot} */
function newSlot(rect, row, isLane) {
  return { rect, row, isLane, above: [], below: [] };
}

/** @param {Box[][]} ranks @param {Bundle[]} bundles @param {number} room */
function wrap(ranks, bundles, room) {
  const pairs = groupBy(
    bundles.flatMap(({ from, to }) => [
      [from, to],
      [to, from],
    ]),
    ([end]) => end,
  );
  /** @param {Box[]} row @param {Box} box */
  const takes = (row, box) =>
    sum(row.map(({ width }) => width + BOX_GAP)) + box.width <= room &&
    !pairs.get(box.item)?.some(([, other]) => row.some(({ item }) => item === other));
  /** @type {Box[][]} */
  const rows = [];
  /**
   * The last row of a rank that took several. It is often nearly empty, so the next rank may fill it.
   * @type {Box[][]}
   */
  let spare = [];
  for (const rank of ranks) {
    /** @type {Box[][]} */
    const own = [];
    for (const box of rank) {
      const row = [...spare, ...own.slice(-1)].find((row) => takes(row, box));
      if (row) row.push(box);
      else own.push([box]);
    }
    rows.push(...own);
    spare = own.length + spare.length > 1 ? own.slice(-1) : [];
  }
  return rows;
}

/**
 * Arrows share the lanes of their busier end, so a library with 200 users takes one lane in a row.
 * @param {Slot[][]} rows
 * @param {Bundle[]} bundles
 * @param {(item: Item) => Slot} slotOf
 * @returns {Route[]}
 */
function addLanes(rows, bundles, slotOf) {
  const [leaving, arriving] = [groupBy(bundles, (bundle) => bundle.from), groupBy(bundles, (bundle) => bundle.to)];
  /** @type {Map<Bundle[], Map<number, Slot>>} */
  const shared = new Map();
  return bundles.map((bundle) => {
    const [from, to] = [slotOf(bundle.from), slotOf(bundle.to)];
    const [top, bottom] = from.row < to.row ? [from, to] : [to, from];
    const [outgoing, incoming] = [present(leaving.get(bundle.from)), present(arriving.get(bundle.to))];
    const lanes = entry(shared, outgoing.length > incoming.length ? outgoing : incoming, () => new Map());
    const path = [top];
    for (let row = top.row + 1; row < bottom.row; row++) {
      if (!lanes.has(row))
        rows[row].push(entry(lanes, row, () => newSlot({ x: 0, y: 0, width: 0, height: 0 }, row, true)));
      path.push(present(lanes.get(row)));
    }
    path.push(bottom);
    path.slice(1).forEach((slot, index) => {
      if (slot.above.includes(path[index])) return;
      slot.above.push(path[index]);
      path[index].below.push(slot);
    });
    return { bundle, stops: path.map((slot) => slot.rect), upward: top !== from };
  });
}

/**
 * A wide neighbour pulls hardest, which centres a host above its family.
 * @param {Slot} slot
 * @param {Slot[]} neighbours
 */
function meanX(slot, neighbours) {
  const weight = (/** @type {Slot} */ { rect }) => Math.max(rect.width, 40);
  const total = sum(neighbours.map(weight));
  return total ? sum(neighbours.map((next) => next.rect.x * weight(next))) / total : slot.rect.x;
}

/**
 * Sorts a row by where its neighbours are, which undoes most crossings.
 * @param {Slot[]} row
 * @param {boolean} down
 */
function reorder(row, down) {
  for (const slot of row) slot.rect.x = meanX(slot, down ? slot.above : slot.below);
  row.sort((a, b) => a.rect.x - b.rect.x);
  pack(row, Array(row.length).fill(0));
}

/**
 * How far each centre is from the first, when the row is as tight as it can be.
 * @param {Slot[]} row
 */
function offsets(row) {
  let offset = 0;
  return row.map((slot, index) => {
    const before = row[index - 1];
    if (before)
      offset += (before.rect.width + slot.rect.width) / 2 + (before.isLane || slot.isLane ? LANE_GAP : BOX_GAP);
    return offset;
  });
}

/** @param {Slot[]} row */
function outerHalves(row) {
  return (row[0].rect.width + row[row.length - 1].rect.width) / 2;
}

/**
 * Puts each slot as near to its wanted place as order and width allow: neighbours that collide move as one block.
 * @param {Slot[]} row
 * @param {number[]} wanted
 * @param {number} span
 */
function pack(row, wanted, span = Infinity) {
  const tight = offsets(row);
  /** @type {{total: number, size: number}[]} */
  const blocks = [];
  wanted.forEach((x, index) => {
    const block = { total: x - tight[index], size: 1 };
    for (let last = blocks.at(-1); last && last.total / last.size > block.total / block.size; last = blocks.at(-1)) {
      block.total += last.total;
      block.size += last.size;
      blocks.pop();
    }
    blocks.push(block);
  });
  const low = (row[0].rect.width - span) / 2;
  const high = (span - row[row.length - 1].rect.width) / 2 - most(tight);
  const shifts = blocks.flatMap(({ total, size }) => Array(size).fill(clamp(total / size, low, high)));
  row.forEach((slot, index) => {
    slot.rect.x = shifts[index] + tight[index];
  });
}
