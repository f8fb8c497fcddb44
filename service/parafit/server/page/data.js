// The list of stored data sets, and one of them.

import { path, request } from "./api.js";
import { datasetReport, setCurrentDataset } from "./dataset.js";
import { card, heading } from "./display.js";
import { h } from "./dom.js";
import { deleteButton, storedList, versionsCard } from "./stored.js";
import { listOf, titleOf, when, whole } from "./words.js";

const linkTo = ({ id }) => path`#/data/${id}`;
const ROWS = ["Rows", (dataset) => whole(dataset.n_rows), "number"];

export async function datasetsView() {
  const list = await storedList({
    route: "datasets",
    label: "Data sets",
    linkTo,
    columns: [
      [
        "Columns",
        ({ columns }) =>
          listOf(
            columns.map(({ name }) => name),
            4,
          ),
        "roomy",
      ],
      ROWS,
      ["Added", (dataset) => when(dataset.created_at)],
    ],
    empty: ["There are no data sets yet. ", h("a", { href: "#/" }, "Add a file"), "."],
  });
  return h("div.view", heading("Data", "The files stored on this service, newest first."), list);
}

export async function datasetView(id) {
  const dataset = await request({ path: path`datasets/${id}` });
  const use = (href, label) => h("a", { href, onclick: () => setCurrentDataset(dataset) }, label);
  return h(
    "div.view.narrow",
    heading(titleOf(dataset), null, `Data set · ${when(dataset.created_at)}`),
    h("div.actions", use("#/", "Fit a model to it"), use("#/studies", "Study it")),
    card("How it was read", datasetReport(dataset, titleOf(dataset))),
    versionsCard(
      { route: "datasets", item: dataset, linkTo, columns: [ROWS] },
      h("p.hint", "Models that were fitted to a data set keep working without it."),
      h("div.actions", deleteButton("Delete the data set", "datasets", dataset, "#/data")),
    ),
  );
}
