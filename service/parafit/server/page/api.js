// Calls to the service. A call is `{path, method?, json?, form?, once?}`, which curl.js can also write out.

import { askForKey, currentKey } from "./key.js";

/** A failure with a message for the user. It may have the service's `code`, and `mayPass` if time can cure it. */
export class Problem extends Error {
  constructor(message, traits) {
    super(message);
    Object.assign(this, traits);
  }
}

export const urlOf = (call) => new URL(call.path, document.baseURI).href;
export const methodOf = (call) => call.method ?? (call.json || call.form ? "POST" : "GET");

/** A template tag that encodes what is put into a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** The parsed reply. `task` may have a `signal` that aborts, and `report(fraction)` for an upload's progress. */
export async function request(call, task) {
  const text = await (await send(call, task)).response.text();
  return text ? JSON.parse(text, keepLongIntegers) : null;
}

// A label beyond 2^53 would otherwise be shown as a neighbouring number.
const keepLongIntegers = (_, value, context) =>
  typeof value === "number" && /^-?\d{16,}$/.test(context?.source) ? context.source : value;

/** The finished XMLHttpRequest, whose `response` is a Blob. */
export async function send(call, task = {}) {
  for (;;) {
    const key = currentKey();
    const reply = await transmit(call, key, task);
    if (reply.status < 400) return reply;
    const { code, detail } = await problemIn(reply);
    if (code !== "unauthorized" && code !== "forbidden")
      throw new Problem(detail, { code, mayPass: [429, 502, 503, 504].includes(reply.status) });
    if (key === currentKey() && !(await askForKey(key ? "Your key no longer works." : ""))) {
      const message = "This service needs a key. Press Key, at the top of the page, to enter one.";
      throw new Problem(message, { code: "no_key" });
    }
  }
}

async function problemIn(reply) {
  if (reply.response.type === "application/problem+json") return JSON.parse(await reply.response.text());
  return { detail: `The service answered with status ${reply.status}. Try again in a moment.` };
}

// Unlike fetch, XMLHttpRequest reports the progress of an upload.
function transmit(call, key, { signal, report }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const xhr = new XMLHttpRequest();
    xhr.open(methodOf(call), urlOf(call));
    xhr.responseType = "blob";
    if (key) xhr.setRequestHeader("Authorization", `Bearer ${key}`);
    if (call.once) xhr.setRequestHeader("Idempotency-Key", call.once);
    if (call.json) xhr.setRequestHeader("Content-Type", "application/json");
    if (call.form)
      xhr.upload.onprogress = ({ loaded, total }) => report?.(loaded < total ? loaded / total : null);
    const cause = call.form
      ? "it is running and that the file has not changed since you chose it"
      : "it is running";
    xhr.onerror = () =>
      reject(
        new Problem(`The service did not answer. Check that ${cause}, then try again.`, { mayPass: true }),
      );
    xhr.onabort = () => reject(signal.reason);
    xhr.onload = () => resolve(xhr);
    signal?.addEventListener("abort", () => xhr.abort());
    xhr.send(call.form ? formData(call.form) : JSON.stringify(call.json));
  });
}

function formData(fields) {
  const data = new FormData();
  for (const [name, value] of fields) data.append(name, value);
  return data;
}

const remove = (dataset) => request({ path: path`datasets/${dataset.id}`, method: "DELETE" });

/** Uploads a data set. If it is cancelled once the service has all of the file, the data set is deleted. */
export async function storeFile(call, { signal, report }) {
  const sending = new AbortController();
  function onProgress(fraction) {
    if (signal.aborted && fraction !== null) sending.abort();
    report(fraction);
  }
  const dataset = await request(call, { signal: sending.signal, report: onProgress }).catch((error) => {
    throw signal.reason ?? error;
  });
  if (signal.aborted) await remove(dataset);
  signal.throwIfAborted();
  return dataset;
}

/** Resolves to `use(dataset)`, for which alone the file in `form` is stored. */
export async function withStoredFile(form, task, use) {
  const dataset = await storeFile({ path: "datasets", form }, task);
  try {
    return await use(dataset);
  } finally {
    await remove(dataset);
  }
}
