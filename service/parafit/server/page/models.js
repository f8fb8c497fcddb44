// The list of stored models.

import { path, request } from "./api.js";
import { activity } from "./controls.js";
import { heading, table } from "./display.js";
import { fill, h } from "./dom.js";
import { specCell } from "./model.js";
import { titleOf, when, whole } from "./words.js";

const PAGE_SIZE = 50;

export async function modelsView() {
  const [first, searches] = await Promise.all([
    request({ path: `models?limit=${PAGE_SIZE}` }),
    request({ path: "model-selection?limit=1000" }),
  ]);
  // A search's report shows all of its model and more, so it is the better place to go.
  const searchOf = new Map(searches.items.map((search) => [search.model_id, search.id]));
  const linkTo = ({ id }) => (searchOf.has(id) ? path`#/searches/${searchOf.get(id)}` : path`#/models/${id}`);
  const columns = [
    ["Name", (model) => h("a", { href: linkTo(model) }, titleOf(model))],
    ["Predicts", (model) => model.target],
    ["Model", (model) => specCell(model.spec)],
    ["Features", (model) => whole(model.features.length), "number roomy"],
    ["Rows", (model) => whole(model.n_rows), "number roomy"],
    ["Made", (model) => when(model.created_at), "number roomy"],
  ];
  const list = h("div.card.stack");
  const { element: status, run } = activity();
  const models = [];

  function add({ items, next }) {
    models.push(...items);
    const more = async (task) => {
      const nShown = models.length;
      add(await request({ path: path`models?limit=${PAGE_SIZE}&cursor=${next}` }, task));
      list.querySelectorAll("a")[nShown]?.focus();
    };
    const button = h("button", { type: "button", onclick: () => run("Loading", more) }, "Show older models");
    fill(
      list,
      table("Models", columns, models, { first: Infinity }),
      next && h("div.actions", button),
      status,
    );
  }

  if (first.items.length) add(first);
  else
    fill(list, h("p.empty", "There are no models yet. ", h("a", { href: "#/" }, "Fit one to a file"), "."));
  return h(
    "div.view",
    heading("Models", "Everything stored on this service, newest first. Open one to use it."),
    list,
  );
}
