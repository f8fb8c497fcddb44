"""The DBOS queue that hands each job to one process. Importing this module imports DBOS, which is slow."""

import logging
from collections.abc import Callable, Sequence

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

_QUEUE = "jobs"
_LIVE = ("ENQUEUED", "PENDING")


class JobQueue:
    """A workflow has its job's id, and that id is its only argument. There is one queue in a process."""

    def __init__(self, url: str, executor: str, concurrency: int, run: Callable[[str], None]) -> None:
        # With a handler in place, DBOS leaves its lines to the service's own log format.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        DBOS(
            config={
                "name": "parafit",
                "system_database_url": url,
                # DBOS runs a workflow only under the version that queued it, so this one never changes.
                "application_version": "1",
                "executor_id": executor,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "sys_db_pool_size": concurrency + 2,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name="run_job", max_recovery_attempts=None)
        def run_job(id: str) -> None:
            run(id)

        self._workflow = run_job
        try:
            DBOS.launch()
            DBOS.register_queue(_QUEUE, worker_concurrency=concurrency, polling_interval_sec=0.5)
        except Exception:
            self.close()
            raise

    def reconcile(self, unfinished: Sequence[str], live_executors: Callable[[], set[str]]) -> None:
        """See that every unfinished job is queued, or held by a process that is alive."""
        workflows = DBOS.list_workflows(load_input=False, load_output=False)
        live = {workflow.workflow_id for workflow in workflows if workflow.status in _LIVE}
        if ended := [workflow.workflow_id for workflow in workflows if workflow.workflow_id not in live]:
            DBOS.delete_workflows(ended)
        holders = {w.executor_id for w in workflows if w.status == "PENDING" and w.executor_id}
        if holders and (lost := holders - live_executors()):
            DBOS.recover_workflows(list(lost))
        for id in unfinished:
            if id not in live:
                with SetWorkflowID(id):
                    DBOS.enqueue_workflow(_QUEUE, self._workflow, id)
        DBOS.wake_queue(_QUEUE)

    def close(self) -> None:
        DBOS.destroy(destroy_registry=True)
