// Numbers and the API's terms, in plain words.

const LOCALE = "en-US";
const NO_VALUE = "–";

/** A measurement keeps its trailing zeros; a setting, which is exact, does not. */
export function number(value, digits = 4, padded = true) {
  if (value === null || value === undefined) return NO_VALUE;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12))
    return value
      .toExponential(digits - 1)
      .replace(padded ? "" : /\.?0*(?=e)/, "")
      .replace("-", "−");
  const significant = {
    minimumSignificantDigits: padded && size ? digits : 1,
    maximumSignificantDigits: digits,
  };
  const precision = size >= 10 ** digits ? { maximumFractionDigits: 0 } : significant;
  return (value || 0).toLocaleString(LOCALE, precision).replace("-", "−");
}

const setting = (value) => number(value, 3, false);

/** The significant digits that `value` needs, for a difference of `spread` to show. */
export function digitsFor(value, spread) {
  const digits = Math.ceil(Math.log10(Math.abs(value / spread))) + 2;
  return Number.isFinite(digits) ? Math.min(Math.max(digits, 4), 12) : 6;
}

export function percent(share) {
  if (share === null) return NO_VALUE;
  if (share > 0 && share < 0.001) return "< 0.1%";
  if (share < 1 && share > 0.999) return "> 99.9%";
  return share.toLocaleString(LOCALE, { style: "percent", maximumFractionDigits: 1 });
}

export const pValue = (value) => (value !== null && value < 0.001 ? "< 0.001" : number(value, 2));
export const whole = (value) => value?.toLocaleString(LOCALE) ?? NO_VALUE;
export const count = (n, noun, plural = `${noun}s`) => `${whole(n)} ${n === 1 ? noun : plural}`;
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The date of a count of days since 1970. */
export const dateOf = (days) => new Date(days * 86_400_000).toJSON()?.slice(0, 10);

const FIELD_LABELS = {
  "data.features": "Columns to use",
  "data.target": "Column to predict",
  "data.group_column": "Keep rows together by",
  group_column: "Keep rows together by",
  "validation.folds": "Number of folds",
  "validation.method": "Test on",
  "search.orders": "Orders to try",
  "request.orders": "Orders to simulate",
  "request.specs": "Polynomial orders",
  "spec.order": "Polynomial order",
  "truth.noise_sd": "Noise",
  n_datasets: "Samples",
  "request.n_rows": "Sample sizes",
  "request.trials": "Samples of each size",
  "request.mean": "True mean",
  "request.variance": "True variance",
  "request.name": "Name the model",
};
// Text in single quotes is the user's, and is matched only so as to be left alone.
const FIELD = new RegExp(
  `(?<!\\w)'.*?'(?!\\w)|\\b(?:request\\.)?(${Object.keys(FIELD_LABELS).join("|").replaceAll(".", "\\.")})\\b(?:\\[\\d+\\](?:\\.\\w+)?)?`,
  "g",
);

// Remedies that are worded for a program, and what to do on the page instead.
const REMEDIES = [
  [/Give the kind: "search".*/, "Choose Classes or Amounts above."],
  [/To classify, send "search".*/, "If they are labels, choose Classes and search again."],
  [/put it in data\.exclude/, "untick it under “Columns to use”"],
  [/ Set (validation\.keep_together to false|data\.features to choose your own)[^.]*\./, ""],
];

/** A message from the service, with the request's fields called what the page calls them. */
export const withPlainFields = (message) =>
  REMEDIES.reduce((text, [remedy, instead]) => text.replace(remedy, instead), message).replace(
    FIELD,
    (text, name) => (name ? `“${FIELD_LABELS[name]}”` : text),
  );

export function listOf(names, most = 5) {
  const shown =
    names.length > most ? [...names.slice(0, most - 1), `${whole(names.length - most + 1)} more`] : names;
  return new Intl.ListFormat(LOCALE).format(shown);
}

/** The title of a stored model or data set. It has the version, since a bare name means the newest. */
export const titleOf = ({ id, name, version }) => (name ? `${name}@${version}` : id);

export const withoutExtension = (fileName) => fileName.replace(/(\.\w+)?(\.gz|\.zip)?$/i, "");

/** The nearest name that the service takes. Letters that it lacks leave a checksum, to keep names apart. */
export function nameFrom(text) {
  const plain = text.normalize("NFKD").replace(/(?<=[a-z])\p{M}+/giu, "");
  const lost = plain.match(/[^\0-\x7f]/gu) ?? [];
  const checksum = lost.reduce((sum, letter) => (sum * 65_599 + letter.codePointAt(0)) % 60_466_169, 0);
  const kept = plain.replace(/[^\w.-]+/g, "-").replace(/^[_.-]+|-+$/g, "");
  return (kept.slice(0, 42) || "data") + (lost.length ? `-${checksum.toString(36)}` : "");
}

export const COVARIANCES = {
  full: ["Quadratic discriminant", "Each class has its own spread and correlations."],
  diagonal: ["Naive Bayes", "Each class has its own spread, and features count as independent."],
  spherical: ["Spherical classes", "Each class is a round cloud of its own size."],
  shared_full: ["Linear discriminant", "All classes share one spread and one set of correlations."],
  shared_diagonal: [
    "Diagonal linear discriminant",
    "All classes share one spread, and features count as independent.",
  ],
  shared_spherical: ["Nearest mean", "All classes are round clouds of one size."],
};

/** The spec itself, or for an average its first member, which shares its kind and its way with gaps. */
export const leadOf = (spec) => spec.members?.[0].spec ?? spec;

/** `{name, meaning, settings}`, where `settings` lists what differs from the plain model. */
export function describeSpec(spec) {
  const [name, meaning] = describeShape(spec);
  const settings = [
    spec.ridge && `ridge ${setting(spec.ridge)}`,
    spec.intercept === false && "through the origin",
    spec.bagging && `bagged ${whole(spec.bagging)} times`,
    spec.components > 1 &&
      (spec.order > 1 ? `order ${spec.order}` : `${spec.covariance.replace("_", " ")} covariances`),
    spec.estimator && spec.estimator !== "ml" && `${spec.estimator} estimates`,
    spec.pooling && `pooling ${setting(spec.pooling)}`,
    spec.shrinkage && `shrinkage ${setting(spec.shrinkage)}`,
    spec.auto_shrinkage && "automatic shrinkage",
    spec.tails && `heavy tails (${setting(spec.tails)}\u00a0df)`,
    spec.transform && "transformed features",
    spec.ranks && "ranked features",
    spec.target_transform && `${spec.target_transform} of the target`,
    spec.noise === "varying" && "varying noise",
    spec.penalty === "graded" && "graded penalty",
    spec.interaction_order === 1 && spec.order > 1 && "no interactions",
    spec.interaction_order > 1 && `interactions up to order ${spec.interaction_order}`,
    spec.max_interactions &&
      spec.interaction_order !== 1 &&
      `at most ${count(spec.max_interactions, "interaction")} of each order`,
    spec.orders &&
      `own order for ${listOf(
        spec.orders.map((own) => own.feature),
        3,
      )}`,
    spec.max_features && `the best ${count(spec.max_features, "column")}`,
    spec.projection && count(spec.projection, "principal component"),
    spec.binary_as_category && "two-valued numbers as categories",
    spec.temperature && spec.temperature !== 1 && `temperature ${setting(spec.temperature)}`,
    spec.equal_priors && "equal priors",
  ];
  return { name, meaning, settings: settings.filter(Boolean).join(", ") };
}

function describeShape({ kind, members, order, components, covariance }) {
  if (members)
    return [
      `Average of ${count(members.length, "model")}`,
      "Their answers are blended, so that errors cancel.",
    ];
  if (kind === "polynomial") return describeOrder(order);
  if (components > 1)
    return [
      `Mixture of ${components} clusters a class`,
      "Each class is made of several clouds, so it can take any shape.",
    ];
  if (order > 1)
    return [
      `Discriminant of order ${order}`,
      `The borders between classes bend, using powers up to ${order}.`,
    ];
  return describeCovariance(covariance);
}

const describeCovariance = (code) =>
  COVARIANCES[code] ?? [
    `Gaussian classes (${code})`,
    "The classes share some of their volume, shape and orientation.",
  ];

const describeOrder = (order) =>
  [
    ["Constant", "It predicts the average, whatever the features are."],
    ["Linear fit", "The prediction changes at a steady rate with each feature."],
  ][order] ?? [`Polynomial of order ${order}`, `It bends, using powers up to ${order}.`];

/** Each loss: its name, and what a held-out score amounts to as `[figure, caption]`. */
export const METRICS = {
  log_loss: {
    name: "Log loss",
    plainly: (score) => [percent(Math.exp(-score)), "typical probability given to the right class"],
  },
  error_rate: { name: "Error rate", plainly: (score) => [percent(1 - score), "given the right class"] },
  brier: { name: "Brier score", plainly: (score) => [number(score, 3), "Brier score, where 0 is perfect"] },
  mse: {
    name: "Mean squared error",
    plainly: (score) => [`± ${number(Math.sqrt(score), 3)}`, "typical miss"],
  },
};
