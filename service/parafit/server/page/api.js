// Calls to the service. A call is `{path, method?, json?, form?}`, which curl.js can also write out.

import { askForKey, currentKey } from "./key.js";

const KEY_PROBLEMS = {
  unauthorized: "That key is not known.",
  forbidden: "That key can only predict. This page needs a full key.",
};
const LONGEST_POLL_MS = 1000;

/** A failure with a message for the user. */
export class Problem extends Error {}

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
    if (!Object.hasOwn(KEY_PROBLEMS, code)) throw new Problem(detail);
    if (key === currentKey() && !(await askForKey(key ? KEY_PROBLEMS[code] : ""))) {
      throw new Problem("This service needs a key. Press Key, at the top of the page, to enter one.");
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
    if (call.json) xhr.setRequestHeader("Content-Type", "application/json");
    if (call.form)
      xhr.upload.onprogress = ({ loaded, total }) => report?.(loaded < total ? loaded / total : null);
    const cause = call.form
      ? "it is running and that the file has not changed since you chose it"
      : "it is running";
    xhr.onerror = () =>
      reject(new Problem(`The service did not answer. Check that ${cause}, then try again.`));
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

/** Does the work of a JSON call as a job, which reports its progress and can be cancelled. */
export async function runAsJob(call, { signal, report }) {
  let job = await request({ path: "jobs", json: { kind: call.path, request: call.json } });
  for (let wait = 50; job.status === "queued" || job.status === "running"; wait *= 1.3) {
    report(job.progress || null);
    await new Promise((resolve) => setTimeout(resolve, Math.min(wait, LONGEST_POLL_MS)));
    job = await request(
      signal.aborted ? { path: path`jobs/${job.id}/cancel`, method: "POST" } : { path: path`jobs/${job.id}` },
    );
  }
  // A job that was cancelled too late has stored its model, so its result is shown all the same.
  if (job.status === "succeeded") return job.result;
  throw job.error ? new Problem(job.error.detail) : new DOMException("Cancelled", "AbortError");
}
