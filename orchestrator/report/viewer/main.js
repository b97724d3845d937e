// The page's state, and the events that change it.

import { draw } from "./drawing.js";
import { buildModel, search } from "./model.js";
import { describe } from "./panel.js";
import { buildScene } from "./scene.js";
import { byId, counted } from "./util.js";
import { createViewport } from "./viewport.js";

/** @import { Data, Family, Subject } from "./model.js" */

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const model = buildModel(data);
const panel = byId("panel");
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const allEdges = /** @type {HTMLInputElement} */ (byId("all-edges"));
const viewport = createViewport(() => select(null));

/** @type {Set<Family>} */
const unfolded = new Set();
/** @type {Subject | null} */
let selection = null;
let drawing = redraw();

function redraw() {
  const scene = buildScene(model, { open: unfolded, room: viewport.room(), allEdges: allEdges.checked });
  const drawn = draw(viewport.canvas, scene, { select, toggle });
  viewport.show(scene);
  drawn.mark(selection);
  byId("all-edges-label").hidden = scene.hidden === 0;
  byId("all-edges-text").textContent = `Draw ${counted(scene.hidden, "more edge")}`;
  return drawn;
}

/** @param {Subject | null} subject */
function select(subject) {
  selection = subject;
  if (subject?.type !== "search") searchBox.value = "";
  const ends = subject?.type === "bundle" ? [subject.from, subject.to] : [subject];
  const families = ends.flatMap((end) => (end?.type === "library" ? (end.family ?? []) : []));
  const wanted = [...families, ...(subject?.type === "family" ? [subject] : [])].filter((one) => !unfolded.has(one));
  for (const family of wanted) unfolded.add(family);
  if (wanted.length) drawing = redraw();
  else drawing.mark(subject);

  const hadFocus = panel.contains(document.activeElement);
  panel.replaceChildren(...describe(model, subject, select));
  panel.scrollTop = 0;
  if (hadFocus) panel.focus();
  const shown =
    subject?.type === "bundle" && wanted.length ? ends.find((end) => end?.type === "library" && end.family) : subject;
  if (shown?.type === "library" || shown?.type === "family") {
    drawing.nodes
      .get(shown)
      ?.scrollIntoView({ block: wanted.length && shown.type === "library" ? "center" : "nearest", inline: "nearest" });
  }
}

/** @param {Family} family */
function toggle(family) {
  if (unfolded.delete(family)) {
    drawing = redraw();
    select(null);
  } else select(family);
  drawing.nodes.get(family)?.focus();
}

searchBox.addEventListener("input", () => {
  const text = searchBox.value.trim();
  select(text ? search(model, text) : null);
});
searchBox.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || selection?.type !== "search") return;
  event.preventDefault();
  const [first] = selection.libraries;
  if (first) select(first);
  (drawing.nodes.get(first) ?? panel).focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") select(null);
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.select();
    searchBox.focus();
  }
});
allEdges.addEventListener("change", () => {
  drawing = redraw();
});
let windowWidth = innerWidth;
addEventListener("resize", () => {
  // A phone's keyboard changes only the height, on which the layout does not depend.
  if (innerWidth !== windowWidth) drawing = redraw();
  windowWidth = innerWidth;
});

document.title = `${data.project}: library graph`;
byId("project").textContent = data.project;
byId("target").textContent = data.target;
select(null);
