// Describes the selection. Everything that the drawing shows can be reached from here too.

import { bundled, bySymbol, folded, isCyclic, isInferred, linksWithin, membersOf, mostUsed } from "./model.js";
import { button, counted, element, groupBy } from "./util.js";

/** @import { Bundle, Cycle, Item, Link, Model, Search, Subject } from "./model.js" */
/** @typedef {(subject: Subject | null) => void} Select */

const FIRST_ROWS = 12;
const MORE_ROWS = 500;

/** @param {Model} model @param {Subject | null} subject @param {Select} select @returns {Node[]} */
export function describe(model, subject, select) {
  if (!subject) return describeProject(model, select);
  const close = button("close", () => select(null), "×");
  close.setAttribute("aria-label", "Clear the selection");
  switch (subject.type) {
    case "bundle":
      return [close, ...describeBundle(subject, select)];
    case "cycle":
      return [close, ...describeCycle(subject, select)];
    case "search":
      return [close, ...describeSearch(subject, select)];
    default:
      return [close, ...describeItem(subject, select)];
  }
}

/** @param {Model} model @param {Select} select */
function describeProject({ libraries, links, cycles, families }, select) {
  const inferred = bundled(links.filter(isInferred), folded);
  const facts = [counted(libraries.length, "library"), counted(links.length, "edge"), counted(cycles.length, "cycle")];
  return [
    element("h2", "", "Overview"),
    element("p", "facts", facts.join(" · ")),
    element("p", "hint", "An arrow points from a library to one that it uses. Select either for details."),
    ...section("Cycles", cycles, (cycle) => [cycleLink(cycle, select)]),
    ...section("Families", families, (family) => [
      itemLink(family, select),
      aside(counted(family.members.length, "library")),
    ]),
    ...section("Used and not declared", inferred, (bundle) => bundleRow(bundle, select)),
    ...section("Most used", mostUsed(libraries), (library) => [
      itemLink(library, select),
      aside(counted(library.usedBy.length, "user")),
    ]),
  ];
}

/** @param {Item} item @param {Select} select */
function describeItem(item, select) {
  const members = membersOf(item);
  const own = new Set(members);
  const uses = members.flatMap((member) => member.uses).filter((link) => !own.has(link.to));
  const users = members.flatMap((member) => member.usedBy).filter((link) => !own.has(link.from));
  /** @param {Link[]} links @param {"from" | "to"} end */
  const rows = (links, end) => {
    // A whole family is one row, unless few of its members are concerned.
    const groups = groupBy(links, (link) => folded(link[end]));
    const isCrowd = (/** @type {Item} */ other) => (groups.get(other)?.length ?? 0) > FIRST_ROWS;
    return bundled(links, (library) =>
      own.has(library) ? item : isCrowd(folded(library)) ? folded(library) : library,
    );
  };
  const facts = element(
    "p",
    "facts",
    item.type === "family" ? `family of ${counted(members.length, "library")}` : item.kind,
  );
  if (item.type === "library" && item.family) facts.append(" · in the family ", itemLink(item.family, select));
  const cycles = [...new Set(members.flatMap((member) => member.cycle ?? []))];
  const inside = item.type === "family" ? bundled(linksWithin(item)) : [];
  return [
    element("h2", "", item.name),
    facts,
    ...cycles.map((cycle) => element("p", "", cycleLink(cycle, select))),
    ...section("Uses", rows(uses, "to"), (bundle) => bundleRow(bundle, select, "to"), uses.length),
    ...section("Used by", rows(users, "from"), (bundle) => bundleRow(bundle, select, "from"), users.length),
    ...section("Edges inside", inside, (bundle) => bundleRow(bundle, select)),
    ...(uses.length + users.length + inside.length ? [] : [element("p", "hint", "It has no edges.")]),
  ];
}

/** @param {Bundle} bundle @param {Select} select */
function describeBundle({ from, to, links }, select) {
  const isFolded = from.type === "family" || to.type === "family";
  const end = from === to ? undefined : from.type === "library" ? "to" : to.type === "library" ? "from" : undefined;
  const evidence = [
    ...groupBy(
      links.flatMap((link) => [...link.evidence]),
      (kind) => kind,
    ),
  ];
  const tags = evidence.map(([kind, all]) => tag(isFolded ? `${kind}: ${all.length}` : kind));
  const inferred = links.filter(isInferred).length;
  if (inferred) tags.push(tag(isFolded ? `not declared: ${inferred}` : "not declared"));
  if (links.some(isCyclic)) tags.push(element("span", "tag cycle", "↻ in a cycle"));
  const symbols = bySymbol(links);
  return [
    element("h2", "", itemLink(from, select), " → ", itemLink(to, select)),
    element("p", "tags", ...tags),
    ...section("Symbols", symbols, ([symbol, users]) =>
      isFolded ? [symbolUsers(symbol, users, select, end)] : [element("code", "", symbol), evidenceOf(symbol, users)],
    ),
    ...(symbols.length ? [] : [element("p", "hint", "No use of a symbol was seen.")]),
    ...section("Edges", isFolded ? bundled(links) : [], (bundle) => bundleRow(bundle, select, end)),
  ];
}

/** @param {Cycle} cycle @param {Select} select */
function describeCycle({ members }, select) {
  const links = members.flatMap((member) => member.uses).filter(isCyclic);
  return [
    element("h2", "", `Cycle of ${counted(members.length, "library")}`),
    element(
      "p",
      "hint",
      "Each of them reaches all the others. See ",
      element("code", "", "opforge explain dll-cycle"),
      ".",
    ),
    ...section("Edges", bundled(links, folded), (bundle) => bundleRow(bundle, select), links.length),
    ...section("Libraries", members, (member) => [itemLink(member, select)]),
  ];
}

/** @param {Search} search @param {Select} select */
function describeSearch({ text, libraries, symbols }, select) {
  return [
    element("h2", "", libraries.length + symbols.size ? `Matches for “${text}”` : `Nothing matches “${text}”`),
    ...section("Libraries", libraries, (library) => [
      itemLink(library, select),
      aside(library.family?.name ?? library.kind),
    ]),
    ...section("Symbols", [...symbols], ([symbol, links]) => [symbolUsers(symbol, links, select)]),
  ];
}

/** @param {string} symbol @param {Link[]} links @param {Select} select @param {"from" | "to"} [end] */
function symbolUsers(symbol, links, select, end) {
  const users = counted(new Set(links.map((link) => link.from)).size, "user");
  const summary = element("summary", "", element("code", "", symbol), aside(users));
  const details = element("details", "", summary);
  const row = (/** @type {Bundle} */ bundle) => [bundleName(bundle, select, end), evidenceOf(symbol, bundle.links)];
  details.append(list(bundled(links), row));
  details.open = links.length <= 3;
  return details;
}

/** @param {string} symbol @param {Link[]} links */
function evidenceOf(symbol, links) {
  return aside([...new Set(links.flatMap((link) => [...(link.symbols.get(symbol) ?? [])]))].join(", "));
}

/** @param {Bundle} bundle @param {Select} select @param {"from" | "to"} [end] The only end worth naming. */
function bundleName(bundle, select, end) {
  const { from, to } = bundle;
  if (end) return itemLink(bundle[end], select);
  return button("link", () => select(bundle), from === to ? `within ${from.name}` : `${from.name} → ${to.name}`);
}

/** @param {Bundle} bundle @param {Select} select @param {"from" | "to"} [end] */
function bundleRow(bundle, select, end) {
  const { links } = bundle;
  const symbols = links[0].symbols.size;
  const size = links.length > 1 ? counted(links.length, "edge") : symbols ? counted(symbols, "symbol") : "no symbols";
  const open = button("tag", () => select(bundle), size);
  open.title = `${bundle.from.name} → ${bundle.to.name}`;
  open.classList.toggle("inferred", links.some(isInferred));
  open.classList.toggle("cycle", links.some(isCyclic));
  return [bundleName(bundle, select, end), open];
}

/** @param {Item} item @param {Select} select */
function itemLink(item, select) {
  return button("link", () => select(item), item.name);
}

/** @param {Cycle} cycle @param {Select} select */
function cycleLink(cycle, select) {
  const groups = [...groupBy(cycle.members, folded)];
  const names = groups.map(([item, members]) =>
    item.type === "family" ? `${members.length} of ${item.name}` : item.name,
  );
  const shown = names.length > 4 ? [...names.slice(0, 3), `${names.length - 3} more`] : names;
  return button("link cycle", () => select(cycle), `↻ ${shown.join(", ")}`);
}

/** @param {string} text */
function tag(text) {
  return element("span", "tag", text);
}

/** @param {string} text */
function aside(text) {
  return element("span", "aside", text);
}

/** @template T @param {string} title @param {T[]} items @param {(item: T) => Node[]} row */
function section(title, items, row, count = items.length) {
  return items.length ? [element("section", "", element("h3", "", title, aside(`${count}`)), list(items, row))] : [];
}

/**
 * Makes rows only as they are asked for: one edge can have 65,000 symbols.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Node[]} row
 */
function list(items, row) {
  const rows = element("ul", "");
  /** @param {number} start @param {number} end */
  const show = (start, end) => {
    rows.append(...items.slice(start, end).map((item) => element("li", "", ...row(item))));
    if (end >= items.length) return;
    const showMore = () => {
      more.remove();
      show(end, end + MORE_ROWS);
      /** @type {HTMLElement | null} */ (rows.children[end].querySelector("summary, button"))?.focus();
    };
    const more = element(
      "li",
      "",
      button("link more", showMore, `Show ${Math.min(items.length - end, MORE_ROWS)} more`),
    );
    rows.append(more);
  };
  show(0, FIRST_ROWS);
  return rows;
}
