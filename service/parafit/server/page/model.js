// One stored model, and the parts of it that a search's report shows too.

import { path, request } from "./api.js";
import { activity } from "./controls.js";
import { beside, card, heading, keyFigures, noteList, plot, saveButton, table } from "./display.js";
import { h } from "./dom.js";
import { predictForm, scoreFile } from "./predict.js";
import { describeSpec, digitsFor, listOf, number, pValue, percent, titleOf, when, whole } from "./words.js";

const MOST_MEANS = 50;

export async function modelView(id) {
  const model = await request({ path: path`models/${id}` });
  return h(
    "div.view",
    heading(
      titleOf(model),
      modelSummary(model),
      `${describeSpec(model.spec).name} · ${when(model.created_at)}`,
    ),
    keyFigures(modelFigures(model)),
    noteList(model.notes),
    beside(modelPlot(model), modelUses(model)),
    modelParameters(model),
  );
}

export function specCell(spec, mark) {
  const { name, settings } = describeSpec(spec);
  return h("span.spec", name, settings && h("span.hint", settings), mark);
}

export function modelSummary(model) {
  const { meaning, settings } = describeSpec(model.spec);
  return `Predicts ${model.target} from ${listOf(model.features)}. ${meaning}${settings && ` Fitted with ${settings}.`}`;
}

export function modelFigures({ n_rows: nRows, n_parameters: nParameters, parameters }) {
  const { classes, r_squared: explained } = parameters;
  return [
    classes && [whole(classes.length), "classes"],
    Number.isFinite(explained) && [percent(explained), "of the training rows' variation explained (R²)"],
    [whole(nRows), "rows used"],
    [whole(nParameters), "parameters"],
  ].filter(Boolean);
}

export function modelPlot(model) {
  const description = model.parameters.classes
    ? "Where the classes lie, and how the model tells them apart."
    : "The fit, and what it leaves unexplained.";
  return card("The model", plot({ path: path`models/${model.id}/plot` }, description, titleOf(model)));
}

export const modelUses = (model) => [
  card("Try a prediction", predictForm(model)),
  card("Score a file", scoreFile(model)),
];

export const modelParameters = (model) =>
  card("What it learned", model.parameters.classes ? classTable(model) : termTable(model), management(model));

function classTable({ features, feature_types: types, parameters: { classes, priors, means, transform } }) {
  const meanColumn = (name, j) => {
    const values = means.map((row) => row[j]);
    const digits = digitsFor(Math.max(...values.map(Math.abs)), Math.max(...values) - Math.min(...values));
    const asDate = (days) => new Date(days * 86_400_000).toJSON()?.slice(0, 10);
    return [name, (_, k) => (types[j] === "date" ? asDate(values[k]) : number(values[k], digits)), "number"];
  };
  const columns = [
    ["Class", String],
    ["Prior", (_, k) => percent(priors[k]), "number"],
    ...features.slice(0, MOST_MEANS).map(meanColumn),
  ];
  const which = `${features.length > MOST_MEANS ? `the first ${MOST_MEANS}` : "the"}${transform ? " transformed" : ""} features`;
  return [
    h("p.muted", `How common each class is, and its means of ${which}.`),
    table("Classes", columns, classes),
  ];
}

function termTable({ parameters: { terms, coefficients, standard_errors: errors, p_values: pValues } }) {
  const columns = [
    ["Term", (term) => (term === "1" ? "Constant" : term)],
    ["Coefficient", (_, i) => number(coefficients[i], 6), "number"],
    errors && ["Standard error", (_, i) => number(errors[i], 3), "number"],
    pValues && ["p-value", (_, i) => pValue(pValues[i]), "number"],
  ];
  return [
    h("p.muted", "A prediction is the sum of these terms, each times its coefficient."),
    table("Terms", columns.filter(Boolean), terms),
  ];
}

function management(model) {
  const { element, run } = activity();
  function remove() {
    if (!confirm(`Delete ${titleOf(model)}? Programs that use it will lose it too. This cannot be undone.`))
      return;
    run("Deleting", async () => {
      await request({ path: path`models/${model.id}`, method: "DELETE" });
      location.hash = "#/models";
    });
  }
  const exportButton = saveButton(
    "Export the model",
    { path: path`models/${model.id}/export` },
    `${titleOf(model)}.json`,
  );
  return [
    h(
      "div.actions",
      exportButton,
      h("button.quiet.danger", { type: "button", onclick: remove }, "Delete the model"),
    ),
    element,
  ];
}
