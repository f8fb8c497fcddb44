// What models and data sets share: a list that can be searched, versions, and deletion.

import { Problem, path, request } from "./api.js";
import { activity, field } from "./controls.js";
import { badge, card, loading, table } from "./display.js";
import { fill, h } from "./dom.js";
import { keepFields } from "./memory.js";
import { listOf, titleOf, when } from "./words.js";

const PAGE_SIZE = 50;
const MOST_EARLIER = 8;

const aliasBadges = ({ aliases = [] }) => aliases.map((alias) => [" ", badge(alias)]);

/** The items of `route`, a row for each name. `columns` follow the name, and describe its newest version. */
export async function storedList({ route, label, linkTo, columns, empty }) {
  const search = h("input", { type: "search", oninput: () => status.run("Searching", load) });
  const finder = keepFields(route, h("div.fields.wide", field("Find by name", search)));
  const list = h("div.stack");
  const status = activity();

  function nameCell([newest, ...earlier]) {
    const links = earlier
      .slice(0, MOST_EARLIER)
      .map((item) => [
        " ",
        h("a", { href: linkTo(item), "aria-label": titleOf(item) }, `@${item.version}`),
        aliasBadges(item),
      ]);
    return [
      h("a", { href: linkTo(newest) }, titleOf(newest)),
      aliasBadges(newest),
      earlier.length > 0 && h("span.hint", "Earlier:", links, earlier.length > MOST_EARLIER && " …"),
    ];
  }

  async function load(task, before = [], cursor = null) {
    const query = { limit: PAGE_SIZE, search: search.value.trim(), ...(cursor && { cursor }) };
    const { items, next } = await request({ path: `${route}?${new URLSearchParams(query)}` }, task);
    const all = [...before, ...items];
    const groups = [...Map.groupBy(all, (item) => item.name ?? item.id).values()];
    const cells = columns.map(([title, cellOf, classes]) => [title, ([newest]) => cellOf(newest), classes]);
    async function more(task) {
      const nShown = groups.length;
      await load(task, all, next);
      (list.querySelectorAll("tbody th > a")[nShown] ?? list.querySelector("button"))?.focus();
    }
    fill(
      list,
      all.length
        ? table(label, [["Name", nameCell, "name"], ...cells], groups, { first: Infinity })
        : h("p.empty", query.search ? `No name holds “${query.search}”.` : empty),
      next &&
        h("div.actions", h("button", { onclick: () => status.run("Loading", more) }, "Show older ones")),
    );
  }

  await load();
  return h("div.card.stack.listing", finder, list, status.element);
}

/** The versions of an item's name, newest first. */
async function versionsOf(route, item) {
  return item.name ? (await request({ path: route + path`?limit=1000&name=${item.name}` })).items : [item];
}

/** A card of an item's versions, in which its own is marked. */
export function versionsCard({ route, item, linkTo, columns }, ...children) {
  async function load() {
    const versions = await versionsOf(route, item);
    const isThis = ({ id }) => id === item.id;
    const link = (one) => (isThis(one) ? titleOf(one) : h("a", { href: linkTo(one) }, titleOf(one)));
    const all = [["Version", link, "name"], ...columns, ["Stored", (one) => when(one.created_at)]];
    return [
      item.name && h("p.muted", `Programs that ask for “${item.name}” get ${titleOf(versions[0])}.`),
      table("Versions", all, versions, { isMarked: isThis, first: 5 }),
    ];
  }
  return card("Versions", loading("Looking for versions", load), children);
}

/** What deleting `item` does to those who use it. A version that an alias holds cannot be deleted. */
function consequence(item, versions) {
  const [newest, next] = versions;
  const held = versions.find(({ id }) => id === item.id)?.aliases?.map((alias) => `${item.name}@${alias}`);
  if (held?.length)
    throw new Problem(`This version is in use as ${listOf(held)}. Move or remove that under Aliases first.`);
  if (!next) return "Programs that use it will get an error.";
  if (newest.id !== item.id) return `“${item.name}” will still mean ${titleOf(newest)}.`;
  const what = next.target ? `, a model of ${next.target}` : "";
  return `Programs that ask for “${item.name}” will get the older ${titleOf(next)}${what}.`;
}

/** A button that deletes `item` and then goes to the view `after`. */
export function deleteButton(label, route, item, after) {
  const status = activity();
  async function remove() {
    const effect = consequence(item, await versionsOf(route, item));
    if (!confirm(`Delete ${titleOf(item)}? ${effect} This cannot be undone.`)) return;
    await request({ path: route + path`/${item.id}`, method: "DELETE" });
    location.replace(after);
  }
  // Once it is sent, a deletion cannot be called back, so no Cancel is offered.
  const onclick = () => status.isBusy() || status.run("Deleting", remove, { canCancel: false });
  return [h("button.quiet.danger", { type: "button", onclick }, label), status.element];
}
