from functools import partial

import pytest

from parafit.errors import NotFoundError
from parafit.server.store.jobs import JobEndedError, JobState


@pytest.fixture
def as_job(store):
    """The store as a running job sees it."""
    store.jobs.add("j1", {}, b"rows")
    store.jobs.start("j1")
    return store.guarded(partial(store.jobs.commit_to, "j1"))


def test_a_cancelled_job_stores_nothing_and_drops_its_rows(store, as_job):
    store.jobs.cancel("j1")
    with pytest.raises(JobEndedError):
        as_job.models.add("m1", {})
    with pytest.raises(JobEndedError), as_job.transaction():
        pass
    with pytest.raises(NotFoundError):
        store.jobs.records.payload("j1")
    assert (store.models.has("m1"), store.jobs.unfinished()) == (False, [])


def test_a_job_that_has_stored_its_model_succeeds_once(store, as_job):
    as_job.models.add("m1", {})
    store.jobs.cancel("j1")
    store.jobs.finish("j1", "succeeded", "1")
    with pytest.raises(JobEndedError):
        store.jobs.finish("j1", "succeeded", "2")
    assert store.jobs.states(["j1"], outcomes=True) == {"j1": JobState("succeeded", 1, "1")}


def test_an_executor_is_live_until_its_lease_ends(store):
    store.jobs.renew_lease("a", 600)
    store.jobs.renew_lease("b", 600)
    store.jobs.renew_lease("b", 0)
    assert store.jobs.live_executors() == {"a"}
