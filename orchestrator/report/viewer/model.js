// The graph, indexed. Names are only ever keys of a Map, so `__proto__` is a name like any other.

import { alphabetical, entry, groupBy } from "./util.js";

/**
 * @typedef {object} Data What `Graph::to_json` writes.
 * @property {string} project
 * @property {string} target
 * @property {{name: string, kind: string, family: string | null}[]} libraries
 * @property {{from: string, to: string, evidence: string, symbols: string[]}[]} edges
 * @property {string[][]} cycles
 *
 * @typedef {object} Library
 * @property {"library"} type
 * @property {string} name
 * @property {string} kind
 * @property {Family | null} family
 * @property {Cycle | null} cycle
 * @property {Link[]} uses
 * @property {Link[]} usedBy
 *
 * @typedef {object} Link All the edges from one library to another.
 * @property {Library} from
 * @property {Library} to
 * @property {Set<string>} evidence
 * @property {Map<string, Set<string>>} symbols Each with its evidence.
 *
 * @typedef {{type: "family", name: string, members: Library[]}} Family
 * @typedef {{type: "cycle", members: Library[]}} Cycle
 * @typedef {Library | Family} Item
 * @typedef {{type: "bundle", from: Item, to: Item, links: Link[]}} Bundle The links that one arrow stands for.
 * @typedef {{type: "search", text: string, libraries: Library[], symbols: Map<string, Link[]>}} Search
 * @typedef {Item | Cycle | Bundle | Search} Subject What can be selected.
 * @typedef {ReturnType<typeof buildModel>} Model
 */

/** @param {Data} data */
export function buildModel(data) {
  /** @type {Map<string, Library>} */
  const named = new Map();
  /** @param {string} name @returns {Library} */
  const blank = (name) => ({ type: "library", name, kind: "unknown", family: null, cycle: null, uses: [], usedBy: [] });
  const library = (/** @type {string} */ name) => entry(named, name, () => blank(name));

  /** @type {Map<string, Family>} */
  const families = new Map();
  for (const { name, kind, family } of [...data.libraries].sort((a, b) => alphabetical(a.name, b.name))) {
    const member = library(name);
    member.kind = kind;
    if (family === null) continue;
    member.family = entry(
      families,
      family,
      () => /** @type {Family} */ ({ type: "family", name: family, members: [] }),
    );
    member.family.members.push(member);
  }

  /** @type {Link[]} */
  const links = [];
  for (const [from, outgoing] of groupBy(data.edges, (edge) => library(edge.from))) {
    for (const [to, edges] of groupBy(outgoing, (edge) => library(edge.to))) {
      /** @type {Link} */
      const link = { from, to, evidence: new Set(edges.map((edge) => edge.evidence)), symbols: new Map() };
      for (const { symbols, evidence } of edges) {
        for (const symbol of symbols) entry(link.symbols, symbol, () => new Set()).add(evidence);
      }
      links.push(link);
    }
  }
  links.sort((a, b) => alphabetical(a.from.name, b.from.name) || alphabetical(a.to.name, b.to.name));
  for (const link of links) {
    link.from.uses.push(link);
    link.to.usedBy.push(link);
  }

  /** @type {Cycle[]} */
  const cycles = data.cycles.map((names) => ({ type: "cycle", members: [...names].sort(alphabetical).map(library) }));
  for (const cycle of cycles) for (const member of cycle.members) member.cycle = cycle;
  return { libraries: [...named.values()], families: [...families.values()], links, cycles };
}

/** @param {Library} library @returns {Item} */
export function folded(library) {
  return library.family ?? library;
}

/** @param {Item | Cycle} group */
export function membersOf(group) {
  return group.type === "library" ? [group] : group.members;
}

/** @param {Link} link */
export function isInferred(link) {
  return !link.evidence.has("declared");
}

/** @param {Link} link */
export function isCyclic(link) {
  return link.from.cycle !== null && link.from.cycle === link.to.cycle;
}

/** @param {Link[]} links @param {(library: Library) => Item} itemOf @returns {Bundle[]} */
export function bundled(links, itemOf = (library) => library) {
  return [...groupBy(links, (link) => itemOf(link.from))].flatMap(([from, outgoing]) =>
    [...groupBy(outgoing, (link) => itemOf(link.to))].map(([to, links]) => ({ type: "bundle", from, to, links })),
  );
}

/** @param {Family} family */
export function linksWithin(family) {
  return family.members.flatMap((member) => member.uses).filter((link) => link.to.family === family);
}

/** @param {Library[]} libraries */
export function mostUsed(libraries) {
  const shared = libraries.filter((library) => library.usedBy.length > 2);
  return shared.sort((a, b) => b.usedBy.length - a.usedBy.length).slice(0, 10);
}

/**
 * The most used symbol comes first.
 * @param {Link[]} links
 */
export function bySymbol(links) {
  /** @type {Map<string, Link[]>} */
  const users = new Map();
  for (const link of links) for (const symbol of link.symbols.keys()) entry(users, symbol, () => []).push(link);
  return [...users].sort(([a, x], [b, y]) => y.length - x.length || alphabetical(a, b));
}

/** @param {Model} model @param {string} text @returns {Search} */
export function search(model, text) {
  const wanted = text.toLowerCase();
  const matches = (/** @type {string} */ name) => name.toLowerCase().includes(wanted);
  const libraries = model.libraries.filter(({ name, family }) => matches(name) || family?.name === text);
  libraries.sort((a, b) => Number(b.name === text) - Number(a.name === text));
  /** @type {Map<string, Link[]>} */
  const symbols = new Map();
  for (const link of model.links) {
    for (const symbol of link.symbols.keys()) if (matches(symbol)) entry(symbols, symbol, () => []).push(link);
  }
  return { type: "search", text, libraries, symbols };
}

/**
 * What stands out while `subject` is selected.
 * @param {Subject} subject
 */
export function emphasis(subject) {
  const [libraries, links] = concerned(subject);
  const own = new Set(libraries);
  const others = (/** @type {Library[]} */ ends) => new Set(ends.filter((end) => !own.has(end)));
  const [users, providers] = [others(links.map((link) => link.from)), others(links.map((link) => link.to))];
  return { own, users, providers, links: new Set(links) };
}

/** @param {Subject} subject @returns {[Library[], Link[]]} */
function concerned(subject) {
  switch (subject.type) {
    case "bundle":
      return [[], subject.links];
    case "search":
      return [subject.libraries, [...subject.symbols.values()].flat()];
    case "cycle":
      return [subject.members, subject.members.flatMap((member) => member.uses).filter(isCyclic)];
    default:
      return [membersOf(subject), membersOf(subject).flatMap((member) => [...member.uses, ...member.usedBy])];
  }
}
