// The data set that is being worked on, and how a file was read.

import { path, request } from "./api.js";
import { curlBox } from "./curl.js";
import { noteList, table } from "./display.js";
import { h } from "./dom.js";
import { keep, recall } from "./memory.js";
import { SEPARATORS, notesWithLabels } from "./upload.js";
import { count, whole } from "./words.js";

const FORMATS = {
  csv: "Text",
  xlsx: "Workbook",
  xls: "Workbook",
  xlsb: "Workbook",
  ods: "Workbook",
  arff: "ARFF",
  parquet: "Parquet",
  arrow: "Arrow",
  arrow_stream: "Arrow stream",
  json: "JSON",
  jsonl: "JSON lines",
};
const TYPES = { number: "Numbers", text: "Text", boolean: "True or false", date: "Dates" };

export const setCurrentDataset = (dataset) => keep("dataset", dataset?.id ?? null);

/** Null if there is none, or it has been deleted. */
export async function currentDataset() {
  try {
    return recall("dataset") && (await request({ path: path`datasets/${recall("dataset")}` }));
  } catch (error) {
    if (error.code === "not_found") return null;
    throw error;
  }
}

function readingInWords(how) {
  return [
    FORMATS[how.format] +
      (how.separator ? ` separated by ${SEPARATORS[how.separator]?.toLowerCase() ?? how.separator}` : ""),
    how.sheet && `sheet “${how.sheet}”`,
    how.encoding?.replace("-sig", "").toUpperCase(),
    how.header_row === 0 ? "no header" : how.header_row && `header in row ${how.header_row}`,
    how.decimal === "," && "decimal commas",
    { dmy: "dates with the day first", mdy: "dates with the month first" }[how.date_order],
  ]
    .filter(Boolean)
    .join(" · ");
}

function typeInWords(column) {
  if (column.fault) return h("span.fault", "Unreadable");
  if (column.identifier) return "Row identifiers";
  return column.whole ? "Whole numbers" : TYPES[column.type];
}

/** `call` is the upload, if it was made here. */
export function datasetReport(dataset, title, call) {
  const columns = [
    ["Column", (column) => column.name, "name"],
    ["Read as", typeInWords],
    ["Missing", (column) => (column.n_missing ? whole(column.n_missing) : h("span.muted", "0")), "number"],
    [
      "First values",
      (_, j) =>
        dataset.first_rows.map((row, i) =>
          h(i ? "span.example.roomy" : "span.example", String(row[j] ?? "–")),
        ),
      "examples",
    ],
  ];
  return [
    h(
      "div",
      { role: "status" },
      h(
        "h3",
        title,
        h("span.muted", ` · ${count(dataset.n_rows, "row")}, ${count(dataset.columns.length, "column")}`),
      ),
      h("p.hint", readingInWords(dataset.read_as)),
    ),
    table("Columns", columns, dataset.columns),
    noteList(notesWithLabels(dataset.notes)),
    call && curlBox(call),
  ];
}
