// Chooses what is drawn, and how large. Arrows from outside end at a family's frame, never at its 200 members.

import { routedArrows } from "./curves.js";
import { shift, unfold } from "./interior.js";
import { layOut } from "./layers.js";
import { bundled, folded, linksWithin } from "./model.js";
import { rankItems } from "./ranks.js";
import { clamp, counted, sum, widthOf } from "./util.js";

/** @import { Interior, Tile } from "./interior.js" */
/** @import { Family, Item, Model } from "./model.js" */
/** @typedef {ReturnType<typeof buildScene>} Scene */

/** With more arrows than these, the implied ones are left out. */
const MOST_ARROWS = 40;
/** Narrower rows would turn every graph into a column. */
const LEAST_ROOM = 720;
/** `lanes` is left free beside a frame, for the arrows that pass it. */
const FRAME = { padding: 12, header: 58, lanes: 24 };

/** @param {Model} model @param {{open: Set<Family>, room: number, allEdges: boolean}} view */
export function buildScene(model, { open, room, allEdges }) {
  const items = [...new Set(model.libraries.map(folded))];
  const bundles = bundled(model.links, folded).filter(({ from, to }) => from !== to);
  const { rankOf, implied } = rankItems(items, bundles);
  if (bundles.length <= MOST_ARROWS) implied.clear();

  /** @type {Map<Item, Interior>} */
  const interiors = new Map(
    [...open].map((family) => [family, unfold(family, room - 2 * FRAME.padding - FRAME.lanes, allEdges)]),
  );
  const tiles = items.map((item) => outerTile(item, interiors.get(item), room));
  const drawn = bundles.filter((bundle) => allEdges || !implied.has(bundle));
  const rowGap = items.length > 16 ? (model.families.length ? 48 : 34) : 60;
  const { routes, width, height } = layOut(tiles, drawn, rankOf, { room: Math.max(room, LEAST_ROOM), rowGap });

  const all = tiles.flatMap((frame) => {
    const interior = interiors.get(frame.item);
    if (!interior) return [frame];
    shift(interior, frame.x - interior.width / 2, frame.y + FRAME.header);
    routes.push(...interior.routes);
    return [frame, ...interior.tiles];
  });
  const hidden = implied.size + sum([...interiors.values()].map((interior) => interior.hidden));
  return { tiles: all, arrows: routedArrows(routes), width, height, hidden, open };
}

/** @param {Item} item @param {Interior | undefined} interior @param {number} room @returns {Tile} */
function outerTile(item, interior, room) {
  const tile = { item, label: item.name, x: 0, y: 0 };
  if (item.type === "library") {
    const caption = item.kind === "shared" ? "" : item.kind;
    const text = Math.max(widthOf(item.name, "13px") + (item.cycle ? 16 : 0), widthOf(caption, "11px"));
    return { ...tile, caption, width: clamp(text + 24, 64, 280), height: caption ? 42 : 32 };
  }
  const [inner, cyclic] = [linksWithin(item).length, item.members.filter((member) => member.cycle).length];
  const facts = [
    counted(item.members.length, "library"),
    inner > 0 && `${counted(inner, "edge")} inside`,
    cyclic > 0 && `${cyclic} in a cycle`,
    ...(interior?.notes ?? []),
  ];
  const caption = facts.filter(Boolean).join(" · ");
  const width = Math.min(room, Math.max(widthOf(item.name, "600 13px") + 32, widthOf(caption, "11px")) + 32);
  if (!interior) return { ...tile, caption, width, height: 52 };
  const height = FRAME.header + interior.height + FRAME.padding;
  return { ...tile, caption, width: Math.max(width, interior.width + 2 * FRAME.padding), height };
}
