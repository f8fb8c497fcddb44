// Each study, by its route. `settings()` gives its groups of fields, with the kinds of question that they
// apply to, and `request(question)`. A question may have `own`, the spec of a stored model that answers it;
// if the request `usesOwn`, that is its first model. `report(reply, hasOwn)` gives `{answer, summary, details}`.

import { field } from "./controls.js";
import { table } from "./display.js";
import { h } from "./dom.js";
import { specCell } from "./model.js";
import { listInput, numberIn, numberInput, numbersIn, wholeInput } from "./numbers.js";
import { METRICS, count, describeSpec, number, pValue, whole } from "./words.js";

// A smaller share of the error is not worth acting on.
const WORTHWHILE = 0.05;
const MOST_TERMS = 300;

const group = (kinds, ...fields) => ({ kinds, element: h("fieldset.group", fields) });
const numberColumn = (title, name, classes = "") => [
  title,
  (row) => number(row[name], 3),
  `number ${classes}`,
];
const modelCell = ({ spec, infeasible }) => [specCell(spec), infeasible && h("span.hint", infeasible)];
const required = (value) => ({ value, required: true });
const ordersInput = () => listInput({ placeholder: "To suit the data and your model" });

function nameOf(spec) {
  const { name, settings } = describeSpec(spec);
  return settings ? `${name} (${settings})` : name;
}

const nTerms = (order, nFeatures) =>
  order ? (nTerms(order - 1, nFeatures) * (nFeatures + order)) / order : 1;

/** The models to compare: those that were typed, or else the question's own and plain ones around it. */
function specsOf({ kind, data, nRows, own }, orders) {
  const typed = kind === "polynomial" && numbersIn(orders);
  if (typed) return { specs: typed.map((order) => ({ kind, order })) };
  const isAffordable = (order) =>
    order < 2 || nTerms(order, data.features.length) <= Math.min(nRows / 3, MOST_TERMS);
  const plain =
    kind === "gaussian"
      ? ["shared_full", "diagonal", "full"].map((covariance) => ({ kind, covariance }))
      : [1, 2, 3, own?.order > 2 && own.order + 1]
          .filter((order) => order && isAffordable(order))
          .map((order) => ({ kind, order }));
  const others = plain.filter((spec) => !own || nameOf(spec) !== nameOf(own));
  return { specs: own ? [own, ...others] : others, usesOwn: Boolean(own) };
}

function balance(own, best) {
  if (!own || own.error === null) return `${nameOf(best.spec)} strikes the best balance`;
  if (best.error >= (1 - WORTHWHILE) * own.error)
    return "Neither: no model here does clearly better than yours";
  return own.variance - best.variance > own.bias_squared - best.bias_squared
    ? "Your model is too easily swayed by chance"
    : "Your model is too rigid";
}

const biasVariance = {
  title: "Bias and variance",
  question: "Is the model too rigid, or too easily swayed by chance?",
  plot: "Each model's error, split into what is systematic (bias) and what changes from sample to sample (variance).",
  data: "optional",
  settings() {
    const [orders, simulatedOrders] = [ordersInput(), listInput(required("1, 3, 5, 7, 9"))];
    const [samples, noise] = [wholeInput(required(100)), numberInput(required(1))];
    return {
      groups: [
        group(["polynomial"], field("Polynomial orders", orders)),
        group(
          ["simulated"],
          field("Orders to simulate", simulatedOrders),
          field("Noise", noise, "Its standard deviation"),
        ),
        group(null, field("Samples", samples, "Each model is fitted to this many")),
      ],
      request(question) {
        const { data } = question;
        const { specs, usesOwn } = data ? specsOf(question, orders) : {};
        const simulated = !data && {
          truth: { noise_sd: numberIn(noise) },
          orders: numbersIn(simulatedOrders),
        };
        return { json: { data, specs, ...simulated, n_datasets: numberIn(samples) }, usesOwn };
      },
    };
  },
  report({ rows, best, n_datasets: nSamples }, hasOwn) {
    const hasNoise = rows[best].noise !== null;
    const columns = [
      ["Model", modelCell],
      numberColumn(hasNoise ? "Bias²" : "Bias² + noise", "bias_squared"),
      numberColumn("Variance", "variance"),
      hasNoise && numberColumn("Noise", "noise", "roomy"),
      numberColumn("Error", "error"),
    ];
    return {
      answer: balance(hasOwn && rows[0], rows[best]),
      summary: `${nameOf(rows[best].spec)} has the lowest error over ${count(nSamples, "sample")}.${hasOwn ? " Yours is the first in the table." : ""}`,
      details: table("Sources of error", columns.filter(Boolean), rows, {
        isMarked: (row) => row === rows[best],
      }),
    };
  },
};

/** What the last doubling of the rows, or the nearest thing to it, did for one model. */
function outlook({ spec, points }) {
  const last = points.at(-1);
  const half = points.findLast((point) => point.n_rows <= 0.6 * last.n_rows) ?? points[0];
  const step = `from ${whole(half.n_rows)} to ${count(last.n_rows, "training row")}`;
  if (half === last || half.validation_score === null)
    return {
      answer: "Yes: more rows would help",
      summary: `${nameOf(spec)} has barely enough rows to be fitted.`,
    };
  const gain = half.validation_score - last.validation_score;
  const [before, after] = [half, last].map((point) => number(point.validation_score, 3));
  const isClear = gain > last.standard_error;
  return {
    answer:
      gain <= WORTHWHILE * half.validation_score
        ? "No: more rows would change little"
        : isClear
          ? "Yes: more rows would help"
          : "Perhaps: the error is falling, but by no more than chance could explain",
    summary: `${nameOf(spec)} went from a held-out error of ${before} to ${after}, ${step}.`,
  };
}

const learningCurve = {
  title: "Learning curve",
  question: "Would more rows help?",
  plot: "Error against the number of training rows. While the held-out error is still falling, more rows will help.",
  data: "required",
  settings() {
    const orders = ordersInput();
    return {
      groups: [group(["polynomial"], field("Polynomial orders", orders))],
      request(question) {
        const { specs, usesOwn } = specsOf(question, orders);
        return { json: { data: question.data, specs }, usesOwn };
      },
    };
  },
  report({ curves, metric }, hasOwn) {
    const finalScore = (curve) => curve.points.at(-1).validation_score;
    const fitted = curves.filter((curve) => finalScore(curve) !== null);
    const [curve] =
      hasOwn && fitted[0] === curves[0] ? fitted : fitted.sort((a, b) => finalScore(a) - finalScore(b));
    const columns = [
      ["Rows", (point) => whole(point.n_rows)],
      ...curves.map(({ spec, points }) => [
        specCell(spec),
        (_, i) => number(points[i].validation_score, 3),
        "number",
      ]),
    ];
    return {
      ...(curve
        ? outlook(curve)
        : { answer: "Yes: more rows are needed", summary: "No model could be fitted." }),
      details: [
        h("p.muted", `${METRICS[metric].name} on held-out rows. Lower is better.`),
        table("Held-out error", columns, curves[0].points),
      ],
    };
  },
};

const DEPARTURES = {
  none: "Yes, as far as the tests can tell",
  minor: "Nearly: the departures are small",
  material: "No: it is not bell-shaped",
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
  withoutTarget: true,
  settings() {
    const order = wholeInput({ placeholder: "Your model's, or else 1" });
    return {
      groups: [
        group(["polynomial"], field("Polynomial order", order, "The residuals of this fit are tested")),
      ],
      request({ kind, data, own }) {
        const usesOwn = kind === "polynomial" && !order.value && Boolean(own);
        const plain = kind && { kind, order: kind === "polynomial" ? (numberIn(order) ?? 1) : undefined };
        return { json: { data, spec: usesOwn ? own : plain }, usesOwn };
      },
    };
  },
  report({ verdict, departure, tests }) {
    const subject = ({ feature, label }) =>
      [feature, label !== null && `class ${label}`].filter(Boolean).join(", ");
    const columns = [
      ["Test", (test) => [TESTS[test.name] ?? test.name, h("span.hint", subject(test))], "name"],
      ["Adjusted p-value", (test) => pValue(test.adjusted_p_value), "number"],
      ["Departure", (test) => test.departure ?? h("span.hint", test.reason)],
    ];
    const leastLikely = tests.toSorted((a, b) => (a.p_value ?? 2) - (b.p_value ?? 2));
    return {
      answer: DEPARTURES[departure] ?? "No test applies to this data",
      summary: verdict,
      details: table("Tests", columns, leastLikely),
    };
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
    const [sizes, trials] = [listInput(required("2, 5, 10, 30, 100")), wholeInput(required(10_000))];
    const [mean, variance] = [numberInput(required(0)), numberInput(required(1))];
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
        json: {
          n_rows: numbersIn(sizes),
          trials: numberIn(trials),
          mean: numberIn(mean),
          variance: numberIn(variance),
        },
      }),
    };
  },
  report({ rows, trials }) {
    const columns = [
      ["Estimator", (row) => ESTIMATORS[row.estimator] ?? row.estimator],
      ["Rows", (row) => whole(row.n_rows), "number"],
      numberColumn("Bias", "bias"),
      numberColumn("Variance", "variance", "roomy"),
      numberColumn("Squared error", "mse"),
      numberColumn("In theory", "exact_mse", "roomy"),
    ];
    const fewest = Math.min(...rows.map((row) => row.n_rows));
    const miss = (name) =>
      number(Math.sqrt(rows.find((row) => row.estimator === name && row.n_rows === fewest).mse), 2);
    return {
      answer: `From ${count(fewest, "row")}, a mean is typically off by ${miss("mean")} and a variance by ${miss("variance_unbiased")}`,
      summary: `Each estimator was tried on ${count(trials, "sample")} of each size.`,
      details: table("Estimators", columns, rows),
    };
  },
};

export const STUDIES = {
  "bias-variance": biasVariance,
  "learning-curve": learningCurve,
  normality,
  "estimator-study": estimators,
};
