// The list of stored models.

import { path, request } from "./api.js";
import { heading, loading } from "./display.js";
import { h } from "./dom.js";
import { modelLinks, specCell } from "./model.js";
import { storedList } from "./stored.js";
import { METRICS, when, whole } from "./words.js";

export async function modelsView() {
  const { linkTo, searchOf } = await modelLinks();
  const scores = new Map();

  async function scoreOf(search) {
    const { candidates, chosen, metric } = await request({ path: path`model-selection/${search}` });
    if (candidates[chosen].score === null) return "–";
    const [figure, caption] = METRICS[metric].plainly(candidates[chosen].score);
    return h("span", figure, h("span.hint", caption));
  }

  function scoreCell({ id }) {
    if (!searchOf.has(id)) return h("span.hint", "Not tested");
    if (!scores.has(id))
      scores.set(
        id,
        loading("", () => scoreOf(searchOf.get(id))),
      );
    return scores.get(id);
  }

  const list = await storedList({
    route: "models",
    label: "Models",
    linkTo,
    columns: [
      ["Predicts", (model) => model.target, "name"],
      ["Model", (model) => specCell(model.spec), "roomy"],
      ["Held-out score", scoreCell],
      ["Rows", (model) => whole(model.n_rows), "number roomy"],
      ["Made", (model) => when(model.created_at), "number roomy"],
    ],
    empty: ["There are no models yet. ", h("a", { href: "#/" }, "Fit one to a file"), "."],
  });
  return h(
    "div.view",
    heading("Models", "Newest first. A name with no @ means its newest version. Open one to use it."),
    list,
  );
}
