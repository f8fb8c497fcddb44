// Work that runs on the service as a job, which this tab follows through a reload or a lost connection.

import { Problem, path, request } from "./api.js";
import { activity } from "./controls.js";
import { keep, recall } from "./memory.js";

const LONGEST_POLL_MS = 1000;

/**
 * An activity for one job at a time, which takes up any that was left under the name `slot`.
 * `start({call, doing})` begins another. `onResult(result, job)` gets that object, with the job's `id`.
 */
export function keptJob(slot, onResult) {
  const status = activity();

  async function work(job, task) {
    // A job that has been replaced must not write over its successor.
    const save = (value) => recall(slot)?.once === job.once && keep(slot, value);
    task.signal.addEventListener("abort", () => save(Object.assign(job, { cancelled: true })));
    try {
      const result = await follow(job, save, task.report);
      if (recall(slot)?.once === job.once) onResult(result, job);
    } catch (error) {
      if (error.code !== "no_key") save(null);
      throw error;
    }
  }

  const run = (job) => status.run(job.doing, (task) => work(job, task));
  if (recall(slot)) run(recall(slot));
  return {
    status,
    start(job) {
      // With this key, a submission whose answer was lost can be sent again without making a second job.
      job.once = crypto.getRandomValues(new Uint32Array(4)).join("-");
      keep(slot, job);
      run(job);
    },
    forget: () => keep(slot, null),
  };
}

function nextCall({ id, cancelled, call, once }) {
  if (!id) return { path: "jobs", json: { kind: call.path, request: call.json }, once };
  return cancelled ? { path: path`jobs/${id}/cancel`, method: "POST" } : { path: path`jobs/${id}` };
}

async function follow(job, save, report) {
  for (let wait = 50; ; wait *= 1.3) {
    const reply = await request(nextCall(job)).catch((error) => {
      if (!error.mayPass) throw error;
    });
    if (reply) save(Object.assign(job, { id: reply.id }));
    // A job that was cancelled too late has stored its model, so its result is shown all the same.
    if (reply?.status === "succeeded") return reply.result;
    if (reply?.status === "failed") throw new Problem(reply.error.detail);
    if (reply?.status === "cancelled") throw new DOMException("Cancelled", "AbortError");
    report(reply?.progress || null, !reply && "Reconnecting");
    await new Promise((resolve) => setTimeout(resolve, Math.min(wait, LONGEST_POLL_MS)));
  }
}
