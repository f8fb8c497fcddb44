// Each study, by its route. `settings()` gives its groups of fields, with the kinds of question that they
// apply to, and the request that they make. `report(reply)` gives a summary and a table.

import { field, numberInput, wholeInput } from "./controls.js";
import { table } from "./display.js";
import { h } from "./dom.js";
import { specCell } from "./model.js";
import { METRICS, count, describeSpec, number, pValue, whole } from "./words.js";

const group = (kinds, ...fields) => ({ kinds, element: h("fieldset.group", fields) });
const listInput = (value) =>
  h("input", {
    value,
    required: true,
    pattern: "\\s*\\d+([\\s,]+\\d+)*[\\s,]*",
    title: "Whole numbers, such as 1, 2, 3.",
  });
const numbersIn = (input) => input.value.match(/\d+/g).map(Number);
const numberColumn = (title, name) => [title, (row) => number(row[name], 3), "number"];
const modelCell = ({ spec, infeasible }) => [specCell(spec), infeasible && h("span.hint", infeasible)];
const leastBy = (rows, name) => rows.filter((row) => row[name] !== null).sort((a, b) => a[name] - b[name])[0];

const specsOf = (kind, orders) =>
  kind === "gaussian"
    ? ["shared_full", "diagonal", "full"].map((covariance) => ({ kind, covariance }))
    : numbersIn(orders).map((order) => ({ kind, order }));

const biasVariance = {
  title: "Bias and variance",
  question: "Is the model too rigid, or too easily swayed by chance?",
  plot: "Each model's error, split into what is systematic (bias) and what changes from sample to sample (variance).",
  data: "optional",
  settings() {
    const [orders, simulatedOrders] = [listInput("1, 2, 3"), listInput("1, 3, 5, 7, 9")];
    const [samples, noise] = [wholeInput(100, 2), numberInput({ value: 1, min: 0, required: true })];
    return {
      groups: [
        group(["polynomial"], field("Polynomial orders", orders)),
        group(
          ["simulated"],
          field("Polynomial orders", simulatedOrders),
          field("Noise", noise, "Its standard deviation"),
        ),
        group(null, field("Samples", samples, "Each model is fitted to this many")),
      ],
      request: ({ kind, data }) => ({
        ...(data ? { data } : { truth: { noise_sd: noise.valueAsNumber } }),
        ...(kind === "gaussian"
          ? { specs: specsOf(kind) }
          : { orders: numbersIn(data ? orders : simulatedOrders) }),
        n_datasets: samples.valueAsNumber,
      }),
    };
  },
  report({ rows, best, n_datasets: nSamples }) {
    const hasNoise = rows[best].noise !== null;
    const columns = [
      ["Model", modelCell],
      numberColumn(hasNoise ? "Bias²" : "Bias² + noise", "bias_squared"),
      numberColumn("Variance", "variance"),
      hasNoise && numberColumn("Noise", "noise"),
      numberColumn("Error", "error"),
    ];
    return [
      `${describeSpec(rows[best].spec).name} has the lowest error over ${count(nSamples, "sample")}.`,
      table("Sources of error", columns.filter(Boolean), rows, { isMarked: (row) => row === rows[best] }),
    ];
  },
};

const learningCurve = {
  title: "Learning curve",
  question: "Would more rows help?",
  plot: "Error against the number of training rows. While the held-out error is still falling, more rows will help.",
  data: "required",
  settings() {
    const orders = listInput("1, 2, 3");
    return {
      groups: [group(["polynomial"], field("Polynomial orders", orders))],
      request: ({ kind, data }) => ({ data, specs: specsOf(kind, orders) }),
    };
  },
  report({ curves, metric }) {
    const last = leastBy(
      curves.map(({ spec, points }) => ({ spec, ...points.at(-1) })),
      "validation_score",
    );
    const columns = [
      ["Rows", (point) => whole(point.n_rows)],
      ...curves.map(({ spec, points }) => [
        describeSpec(spec).name,
        (_, i) => number(points[i].validation_score, 3),
        "number",
      ]),
    ];
    return [
      last
        ? `${describeSpec(last.spec).name} is the best of these at the full ${count(last.n_rows, "training row")}.`
        : "No model could be fitted.",
      [
        h("p.muted", `${METRICS[metric].name} on held-out rows. Lower is better.`),
        table("Held-out error", columns, curves[0].points),
      ],
    ];
  },
};

const TESTS = {
  shapiro_wilk: "Shapiro-Wilk",
  mardia_skewness: "Mardia's skewness",
  mardia_kurtosis: "Mardia's kurtosis",
  henze_zirkler: "Henze-Zirkler",
  box_m: "Box's M (equal covariances)",
};

const normality = {
  title: "Normality",
  question: "Is the data as bell-shaped as the models assume?",
  plot: "Gaussian data follows the bell in a histogram, and the straight line in a Q-Q plot.",
  data: "required",
  settings() {
    const order = wholeInput(1, 0);
    return {
      groups: [
        group(["polynomial"], field("Polynomial order", order, "The residuals of this fit are tested")),
      ],
      request: ({ kind, data }) => ({
        data,
        spec: kind === "gaussian" ? { kind } : { kind, order: order.valueAsNumber },
      }),
    };
  },
  report({ verdict, tests }) {
    const columns = [
      ["Test", (test) => TESTS[test.name] ?? test.name],
      ["Class", (test) => String(test.label ?? "All")],
      ["Feature", (test) => test.feature ?? "All"],
      ["Adjusted p-value", (test) => pValue(test.adjusted_p_value), "number"],
      ["Departure", (test) => test.departure ?? h("span.hint", test.reason)],
    ];
    const leastLikely = tests.toSorted((a, b) => (a.p_value ?? 2) - (b.p_value ?? 2));
    return [
      verdict,
      table("Tests", columns, leastLikely, { isMarked: (test) => test.departure === "material" }),
    ];
  },
};

const ESTIMATORS = {
  mean: "Mean",
  mean_map: "Mean, with a prior",
  variance_ml: "Variance, over n",
  variance_unbiased: "Variance, over n − 1",
  variance_map: "Variance, with a prior",
};

const estimators = {
  title: "Estimators",
  question: "How far off are a mean and a variance from few rows?",
  plot: "How each estimate's error shrinks as the sample grows, in simulation and in theory.",
  settings() {
    const [sizes, trials] = [listInput("2, 5, 10, 30, 100"), wholeInput(10_000, 2)];
    const [mean, variance] = [
      numberInput({ value: 0, required: true }),
      numberInput({ value: 1, min: 0, required: true }),
    ];
    return {
      groups: [
        group(
          null,
          field("Sample sizes", sizes),
          field("Samples of each size", trials),
          field("True mean", mean),
          field("True variance", variance),
        ),
      ],
      request: () => ({
        n_rows: numbersIn(sizes),
        trials: trials.valueAsNumber,
        mean: mean.valueAsNumber,
        variance: variance.valueAsNumber,
      }),
    };
  },
  report({ rows, trials }) {
    const columns = [
      ["Estimator", (row) => ESTIMATORS[row.estimator] ?? row.estimator],
      ["Rows", (row) => whole(row.n_rows), "number"],
      numberColumn("Bias", "bias"),
      numberColumn("Variance", "variance"),
      numberColumn("Squared error", "mse"),
      numberColumn("In theory", "exact_mse"),
    ];
    return [
      `Each estimator was tried on ${count(trials, "sample")} of each size.`,
      table("Estimators", columns, rows),
    ];
  },
};

export const STUDIES = {
  "bias-variance": biasVariance,
  "learning-curve": learningCurve,
  normality,
  "estimator-study": estimators,
};
