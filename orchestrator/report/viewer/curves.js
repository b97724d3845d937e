// Turns routes into SVG paths.

import { groupBy, present } from "./util.js";

/** @import { Bundle } from "./model.js" */
/** @import { Rect, Route } from "./layers.js" */
/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{bundle: Bundle, path: string, head: string, count?: Point}} Arrow `count` is where its number goes.
 */

const HEAD = 7;
/** Wide enough for the counts on two arrows side by side. */
const PORT_GAP = 52;
const COUNT = { width: 40, height: 21 };

/** @param {Route[]} routes @returns {Arrow[]} */
export function routedArrows(routes) {
  const starts = ports(routes, 0, 1);
  const ends = ports(routes, -1, -2);
  /** @type {Point[]} */
  const taken = [];
  return routes.map((route) => {
    const [first, last] = [route.stops[0], present(route.stops.at(-1))];
    const points = [
      { x: present(starts.get(route)), y: first.y + first.height },
      ...route.stops.slice(1, -1).flatMap(({ x, y, height }) => [y, y + height].map((y) => ({ x, y }))),
      { x: present(ends.get(route)), y: last.y },
    ];
    const { from, to } = route.bundle;
    const arrow = arrowThrough(route.bundle, route.upward ? points.reverse() : points);
    if (from.type === "library" && to.type === "library") return arrow;
    const count = freeSpot(to.type === "family" ? points.reverse() : points, taken);
    taken.push(count);
    return { ...arrow, count };
  });
}

/**
 * A place on a line that is clear of other counts, and near its start: arrows are furthest apart at a family.
 * @param {Point[]} points
 * @param {Point[]} taken
 */
function freeSpot(points, taken) {
  const spots = points.slice(1).flatMap((to, index) => {
    const from = points[index];
    // The cubic that `arrowThrough` draws.
    return [0.3, 0.4, 0.5, 0.6, 0.7].map((t) => ({
      x: from.x + (to.x - from.x) * t * t * (3 - 2 * t),
      y: from.y + (to.y - from.y) * t * (1.5 - 1.5 * t + t * t),
    }));
  });
  const isFree = (/** @type {Point} */ { x, y }) =>
    taken.every((other) => Math.abs(other.x - x) > COUNT.width || Math.abs(other.y - y) > COUNT.height);
  return spots.find(isFree) ?? spots[0];
}

/**
 * An arrow with no lane of its own, which may pass behind other boxes.
 * @param {Bundle} bundle
 * @param {Rect} from
 * @param {Rect} to
 */
export function directArrow(bundle, from, to) {
  const [start, end] = [from.y < to.y ? from.y + from.height : from.y, to.y < from.y ? to.y + to.height : to.y];
  // Arrows up and down keep to their own sides, so that two libraries which use each other show both.
  const side = from.y < to.y || (from.y === to.y && from.x < to.x) ? -8 : 8;
  const points = [
    { x: from.x + side, y: start },
    { x: to.x + side, y: end },
  ];
  if (from.y === to.y) points.splice(1, 0, { x: (from.x + to.x) / 2, y: start - 18 + side / 2 });
  return arrowThrough(bundle, points);
}

/**
 * Spreads the arrows that meet one side of a box, in the order of where they go next.
 * @param {Route[]} routes
 * @param {number} end The index of the box among a route's stops.
 * @param {number} next The index of the stop beside it.
 */
function ports(routes, end, next) {
  /** @type {Map<Route, number>} */
  const places = new Map();
  for (const [box, meeting] of groupBy(routes, (route) => present(route.stops.at(end)))) {
    const ways = [...groupBy(meeting, (route) => present(route.stops.at(next)))]
      .sort(([a], [b]) => a.x - b.x)
      .flatMap(([, routes]) => [false, true].map((upward) => routes.filter((route) => route.upward === upward)))
      .filter((way) => way.length > 0);
    const gap = Math.min(PORT_GAP, (box.width - 12) / ways.length);
    ways.forEach((way, index) => {
      for (const route of way) places.set(route, box.x + (index - (ways.length - 1) / 2) * gap);
    });
  }
  return places;
}

/** @param {Bundle} bundle @param {Point[]} points @returns {Arrow} */
function arrowThrough(bundle, points) {
  const [before, tip] = points.slice(-2);
  const base = { x: tip.x, y: tip.y - Math.sign(tip.y - before.y) * HEAD };
  const line = [...points.slice(0, -1), base];
  const bends = line.slice(1).map((to, index) => {
    const from = line[index];
    const half = (from.y + to.y) / 2;
    return `C${from.x},${half} ${to.x},${half} ${to.x},${to.y}`;
  });
  return {
    bundle,
    path: `M${line[0].x},${line[0].y}${bends.join("")}`,
    head: `M${tip.x},${tip.y}L${base.x - HEAD / 2},${base.y}h${HEAD}z`,
  };
}
