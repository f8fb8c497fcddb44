// What a model estimated: its classes, its terms, or the members of its average.

import { path, request } from "./api.js";
import { field } from "./controls.js";
import { loading, specCell, table } from "./display.js";
import { fill, h } from "./dom.js";
import { count, dateOf, digitsFor, listOf, number, pValue, percent, whole } from "./words.js";

const MOST_COLUMNS = 50;
const MOST_UNFILTERED = 30;

export const learned = (model) =>
  ({ gaussian: classTables, polynomial: formula, average: memberTable })[model.spec.kind](model);

const said = (...sentences) => h("p.muted", sentences.filter(Boolean).join(" "));

function memberTable({ parameters: { members } }) {
  const columns = [
    ["Model", (member) => specCell(member.spec)],
    ["Weight", (member) => percent(member.weight), "number"],
    ["Parameters", (member) => whole(member.n_parameters), "number roomy"],
  ];
  return [
    said("Each of these models answers, and counts by its weight. So an average has no single formula."),
    table("Members", columns, members),
  ];
}

function classTables({ spec, features, feature_types: types, parameters }) {
  const { classes, priors, means, components, terms } = parameters;
  const numbers = parameters.numbers ?? features;
  const isRecoded = spec.transform || spec.ranks;
  const meanColumns = (rows) =>
    numbers.slice(0, MOST_COLUMNS).map((name, j) => {
      const values = rows.map((row) => row[j]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const isDate = types[features.indexOf(name)] === "date" && !isRecoded;
      const digits = digitsFor(Math.max(-low, high), high - low);
      return [name, (_, k) => (isDate ? dateOf(values[k]) : number(values[k], digits)), "number"];
    });
  const which = `${numbers.length > MOST_COLUMNS ? `the first ${MOST_COLUMNS}` : "the"}${isRecoded ? " transformed" : ""} numbers`;
  const prior = ["Prior", (_, k) => percent(priors[k]), "number"];
  // Products of variables have no meaning as shares.
  const indicators = terms?.filter(({ name }) => /^[^*]*\]$|^missing\([^*]*\)$/.test(name)) ?? [];
  const shares = classes
    .slice(0, MOST_COLUMNS)
    .map((label, k) => [String(label), (term) => percent(term.means[k]), "number"]);
  return [
    said(`How common each class is${numbers.length ? `, and its means of ${which}` : ""}.`),
    table("Classes", [["Class", String], prior, ...meanColumns(means)], classes),
    components && [
      said("Each class is a mixture of clusters. These are their shares of the class, and their centres."),
      table(
        "Clusters",
        [
          ["Class", (cluster) => String(cluster.label)],
          ["Share", (cluster) => percent(cluster.share), "number"],
          ...meanColumns(components.map((cluster) => cluster.mean)),
        ],
        components,
      ),
    ],
    indicators.length > 0 && [
      said("The share of each class that has each category, or a gap."),
      termTable("Categories and gaps", [["Value", (term) => term.name, "name"], ...shares], indicators),
    ],
  ];
}

/** A table of rows that have a `name`. A long one can be narrowed down. */
function termTable(label, columns, rows) {
  if (rows.length <= MOST_UNFILTERED) return table(label, columns, rows);
  const list = h("div", table(label, columns, rows));
  function oninput({ target }) {
    const found = rows.filter(({ name }) => name.toLowerCase().includes(target.value.trim().toLowerCase()));
    fill(list, found.length ? table(label, columns, found) : h("p.empty", "None has that in its name."));
  }
  const finder = h("input", { type: "search", placeholder: "A column's name", oninput });
  return [h("div.fields.wide", field(`Find among ${count(rows.length, "term")}`, finder)), list];
}

const TERM = ["Term", ({ name }) => (name === "1" ? "Constant" : name), "name"];
// Terms can be far larger than their sum, so rounding would give another curve.
const COEFFICIENT = ["Coefficient", ({ value }) => String(value ?? "–"), "number"];
const SUM = "the sum of these terms, each times its coefficient.";

function formula(model) {
  const { spec, target, columns: features } = model;
  const { terms, coefficients, standard_errors: errors, p_values: pValues } = model.parameters;
  const named = (type) => listOf(features.filter((one) => one.type === type).map((one) => one.name));
  const has = (part) => terms.some((term) => term.includes(part));
  const legend = [
    named("date") && `For ${named("date")}, use the days since 1970-01-01 UTC, with the time as a fraction.`,
    named("boolean") && `For ${named("boolean")}, true is 1 and false is 0.`,
    has("[") && "A term with [brackets] is 1 in rows that have that value, and else 0.",
    has("missing(") && "A gap counts as the column's mean, and makes its missing() term 1.",
    (spec.transform || spec.ranks || spec.projection) &&
      "The numbers are transformed first, so to predict elsewhere, export the model.",
    spec.extrapolation === "linear" &&
      spec.order > 1 &&
      "Beyond the training range, the model goes on in a straight line instead.",
  ];
  const isImprecise = model.notes.some((note) => note.code === "imprecise_coefficients");
  const isCurve = features.length === 1 && features[0].type !== "category" && !has("(");
  if (isImprecise && isCurve && !spec.target_transform)
    return loading("Centring the formula", () => centredFormula(model, legend));
  const scale = { log: "logarithm", sqrt: "square root" }[spec.target_transform];
  const columns = [
    TERM,
    COEFFICIENT,
    errors && ["Standard error", ({ i }) => number(errors[i], 3), "number roomy"],
    pValues && ["p-value", ({ i }) => pValue(pValues[i]), "number"],
  ];
  return [
    said(
      isImprecise
        ? "These terms cancel too finely for their sum to give the fit. To predict elsewhere, export the model."
        : `${scale ? `The ${scale} of a typical ${target}` : "A prediction"} is ${SUM} Keep every digit: rounding can move it far.`,
      ...legend,
    ),
    termTable(
      "Terms",
      columns.filter(Boolean),
      terms.map((name, i) => ({ name, value: coefficients[i], i })),
    ),
  ];
}

/** The curve in powers of z, which runs from −1 to 1. It is fixed by its values at one point a term. */
async function centredFormula({ id, spec: { order }, columns: [{ name, low, high }] }, legend) {
  const [middle, half] = [(low + high) / 2, (high - low) / 2];
  // Chebyshev's points keep the interpolation stable.
  const x = Array.from({ length: order + 1 }, (_, i) => middle + half * Math.cos((Math.PI * i) / order));
  const z = x.map((value) => (value - middle) / half);
  const json = { data: { x: x.map((value) => [value]) } };
  const { predictions: c } = await request({ path: path`models/${id}/predict`, json });
  // Björck and Pereyra: Newton's divided differences, which are then multiplied out.
  for (let k = 0; k < order; k++)
    for (let i = order; i > k; i--) c[i] = (c[i] - c[i - 1]) / (z[i] - z[i - k - 1]);
  for (let k = order - 1; k >= 0; k--) for (let i = k; i < order; i++) c[i] -= z[k] * c[i + 1];
  const rows = c.map((value, k) => ({ name: ["1", "z"][k] ?? `z^${k}`, value }));
  return [
    said(`With z = (${name} − ${middle}) / ${half}, a prediction is ${SUM}`, ...legend),
    table("Terms", [TERM, COEFFICIENT], rows, { first: Infinity }),
  ];
}
