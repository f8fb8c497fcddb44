// One stored model, and the parts of it that a search's report shows too.

import { path, request } from "./api.js";
import { beside, card, heading, keyFigures, noteList, plot, saveButton, table } from "./display.js";
import { h } from "./dom.js";
import { predictForm } from "./predict.js";
import { scoreFile } from "./score.js";
import { deleteButton, versionsCard } from "./stored.js";
import {
  dateOf,
  describeSpec,
  digitsFor,
  listOf,
  number,
  pValue,
  percent,
  titleOf,
  when,
  whole,
} from "./words.js";

const MOST_MEANS = 50;

export async function modelView(id) {
  const model = await request({ path: path`models/${id}` });
  return h(
    "div.view",
    heading(
      titleOf(model),
      await modelSummary(model),
      `${describeSpec(model.spec).name} · ${when(model.created_at)}`,
    ),
    keyFigures(modelFigures(model)),
    noteList(model.notes),
    beside(modelPlot(model), modelUses(model)),
    modelDetails(model),
  );
}

/** `searchOf` maps a model's id to its search's. A search's report shows the model and more, so links go there. */
export async function modelLinks() {
  const { items } = await request({ path: "model-selection?limit=1000" });
  const searchOf = new Map(items.map((search) => [search.model_id, search.id]));
  const linkTo = ({ id }) => (searchOf.has(id) ? path`#/searches/${searchOf.get(id)}` : path`#/models/${id}`);
  return { searchOf, linkTo };
}

export function specCell(spec, mark) {
  const { name, settings } = describeSpec(spec);
  return h("span.spec", name, settings && h("span.hint", settings), mark);
}

export async function modelSummary(model) {
  const { meaning, settings } = describeSpec(model.spec);
  // The data set may have been deleted since.
  const dataset =
    model.dataset_id && (await request({ path: path`datasets/${model.dataset_id}` }).catch(() => null));
  const how = [dataset && `to ${titleOf(dataset)}`, settings && `with ${settings}`].filter(Boolean).join(" ");
  return `Predicts ${model.target} from ${listOf(model.features)}. ${meaning}${how && ` Fitted ${how}.`}`;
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
  return card("The model", plot(path`models/${model.id}/plot`, description, titleOf(model)));
}

export const modelUses = (model) => [
  card("Try a prediction", predictForm(model)),
  card("Score a file", scoreFile(model)),
];

export const modelDetails = (model) => [
  card("What it learned", model.parameters.classes ? classTable(model) : termTable(model)),
  versions(model),
];

function classTable({ features, feature_types: types, parameters: { classes, priors, means, transform } }) {
  const meanColumn = (name, j) => {
    const values = means.map((row) => row[j]);
    const digits = digitsFor(Math.max(...values.map(Math.abs)), Math.max(...values) - Math.min(...values));
    return [
      name,
      (_, k) => (types[j] === "date" && !transform ? dateOf(values[k]) : number(values[k], digits)),
      "number",
    ];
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

function termTable(model) {
  const { terms, coefficients, standard_errors: errors, p_values: pValues } = model.parameters;
  const columns = [
    ["Term", (term) => (term === "1" ? "Constant" : term), "name"],
    // Terms can be far larger than their sum, so rounding would give another curve.
    ["Coefficient", (_, i) => String(coefficients[i] ?? "–"), "number"],
    errors && ["Standard error", (_, i) => number(errors[i], 3), "number roomy"],
    pValues && ["p-value", (_, i) => pValue(pValues[i]), "number"],
  ];
  const named = (type) => listOf(model.features.filter((_, j) => model.feature_types[j] === type));
  const sentences = [
    model.notes.some((note) => note.code === "imprecise_coefficients")
      ? "These terms cancel too finely for their sum to give the fit. To predict elsewhere, export the model."
      : "A prediction is the sum of these terms, each times its coefficient. Keep every digit: rounding can move it far.",
    named("date") && `For ${named("date")}, use the days since 1970-01-01 UTC, with the time as a fraction.`,
    named("boolean") && `For ${named("boolean")}, true is 1 and false is 0.`,
  ];
  return [h("p.muted", sentences.filter(Boolean).join(" ")), table("Terms", columns.filter(Boolean), terms)];
}

function versions(model) {
  const columns = [
    ["Predicts", (one) => one.target, "name"],
    ["Model", (one) => specCell(one.spec), "roomy"],
    ["Rows", (one) => whole(one.n_rows), "number roomy"],
  ];
  return versionsCard(
    { route: "models", item: model, linkTo: modelLinks().then((links) => links.linkTo), columns },
    h(
      "div.actions",
      saveButton("Export the model", { path: path`models/${model.id}/export` }, `${titleOf(model)}.json`),
      deleteButton("Delete the model", "models", model, "#/models"),
      model.dataset_id && h("a.quiet", { href: path`#/data/${model.dataset_id}` }, "See its data"),
    ),
  );
}
