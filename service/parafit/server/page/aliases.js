// The aliases of a model's name, each of which stays on one version until it is moved.

import { path, request } from "./api.js";
import { actionForm, activity, field } from "./controls.js";
import { card, loading, noteList, table } from "./display.js";
import { fill, h } from "./dom.js";
import { titleOf } from "./words.js";

export function aliasCard(model) {
  const route = path`models/${model.name}/aliases`;
  const status = activity();
  const list = loading("Looking for aliases", listing);
  const input = h("input", {
    value: "prod",
    required: true,
    autocapitalize: "off",
    pattern: "[A-Za-z][A-Za-z0-9._\\-]*",
    title: "Latin letters, digits, dots, dashes and underscores, starting with a letter.",
  });

  async function listing() {
    const { items } = await request({ path: route });
    const columns = [
      ["Alias", ({ alias }) => `${model.name}@${alias}`, "name"],
      ["Means", (held) => h("a", { href: path`#/models/${held.model_id}` }, `version ${held.version}`)],
      ["Action", (held) => h("button.quiet.danger", { onclick: () => run(remove, held.alias) }, "Remove")],
    ];
    const isMarked = (held) => held.model_id === model.id;
    return items.length > 0 && table("Aliases", columns, items, { isMarked });
  }

  async function point(alias) {
    const held = (await request({ path: route })).items.find((one) => one.alias === alias);
    const question = `Programs that ask for ${model.name}@${alias} will get ${titleOf(model)}`;
    if (held && !confirm(`${question}, in place of version ${held.version}. Move it?`)) return;
    return request({ path: route + path`/${alias}`, method: "PUT", json: { version: model.version } });
  }

  async function remove(alias) {
    if (confirm(`Remove ${model.name}@${alias}? Programs that ask for it will get an error.`))
      await request({ path: route + path`/${alias}`, method: "DELETE" });
  }

  function run(change, alias) {
    async function work() {
      const moved = await change(alias);
      fill(list, await listing(), noteList(moved?.notes ?? []));
    }
    status.run("Saving", work, { canCancel: false });
  }

  return card(
    "Aliases",
    h(
      "p.muted",
      `Give programs an alias, such as ${model.name}@prod. It stays on one version until you move it, so a new fit does not go live by itself.`,
    ),
    list,
    actionForm(
      { button: "Point it at this version", status, onSubmit: () => run(point, input.value) },
      h("div.fields", field("Alias", input)),
    ),
    status.element,
  );
}
