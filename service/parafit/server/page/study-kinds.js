// Each study, by its route. `settings()` gives its groups of fields, with the kinds of question that they
// apply to, and `request(question)`. A question may have `own`, the spec of a stored model that answers it;
// if the request `usesOwn`, that is its first model. `report(reply, hasOwn)` gives `{answer, summary, details}`.

import { field } from "./controls.js";
import { table } from "./display.js";
import { h } from "./dom.js";
import { listInput, numberIn, numberInput, numbersIn, wholeInput } from "./numbers.js";
import { biasVariance, learningCurve } from "./study-models.js";
import { group, numberColumn, required } from "./study-parts.js";
import { count, number, pValue, whole } from "./words.js";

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
  skipsText: true,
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
