// The list of stored models.

import { heading, specCell } from "./display.js";
import { h } from "./dom.js";
import { linkTo } from "./model.js";
import { scoreFigure } from "./search.js";
import { storedList } from "./stored.js";
import { when, whole } from "./words.js";

function scoreCell({ estimate }) {
  if (!estimate) return h("span.hint", "No estimate");
  const [figure, ...captions] = scoreFigure(estimate);
  return h("span", figure, h("span.hint", captions[0]), h("span.hint.roomy", captions[1]));
}

export async function modelsView() {
  const list = await storedList({
    route: "models",
    label: "Models",
    linkTo,
    columns: [
      ["Predicts", (model) => model.target, "name"],
      ["Model", (model) => specCell(model.spec), "roomy"],
      ["Expected score", scoreCell],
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
