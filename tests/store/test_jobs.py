from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from parafit.errors import NotFoundError
from parafit.server.store.jobs import JobEndedError, JobState


@pytest.fixture
def claim(store):
    store.jobs.add("j1", {}, b"rows")
    return store.jobs.claim(600)


@pytest.fixture
def as_job(store, claim):
    """The store as a running job sees it."""
    return store.guarded(partial(store.jobs.commit_to, claim))


def test_a_cancelled_job_stores_nothing_and_drops_its_rows(store, as_job):
    store.jobs.cancel("j1")
    with pytest.raises(JobEndedError):
        as_job.models.add("m1", {})
    with pytest.raises(JobEndedError), as_job.transaction():
        pass
    with pytest.raises(NotFoundError):
        store.jobs.records.payload("j1")
    assert (store.models.has("m1"), store.jobs.claim(600)) == (False, None)


def test_a_job_that_has_stored_its_model_succeeds_once(store, claim, as_job):
    as_job.models.add("m1", {})
    store.jobs.cancel("j1")
    store.jobs.finish(claim, "succeeded", "1")
    with pytest.raises(JobEndedError):
        store.jobs.finish(claim, "succeeded", "2")
    assert store.jobs.states(["j1"], outcomes=True) == {"j1": JobState("succeeded", 1, "1")}


def test_a_job_is_held_until_its_lease_ends_and_then_only_by_the_next_try(store, claim, as_job):
    assert store.jobs.claim(600) is None
    store.jobs.renew(claim, -1, 0.5)
    assert store.jobs.claim(600, besides=["j1"]) is None
    assert store.jobs.claim(600).attempts == 2
    with pytest.raises(JobEndedError):
        as_job.models.add("m1", {})
    with pytest.raises(JobEndedError):
        store.jobs.renew(claim, 600, 0.6)


def test_workers_claim_each_job_once_and_the_oldest_first(open_store):
    stores, ids = [open_store(), open_store()], [f"j{number}" for number in range(21)]
    for id in ids:
        stores[0].jobs.add(id, {}, b"")
    assert stores[1].jobs.claim(600).id == "j0"
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda number: stores[number % 2].jobs.claim(600), range(30)))
    assert sorted(claim.id for claim in claims if claim) == sorted(ids[1:])
