"""Uploading, registering, reading and deleting data sets."""

from typing import Annotated

from fastapi import APIRouter, File, Path, Query, UploadFile

from parafit.schemas.base import Name
from parafit.schemas.datasets import Dataset, DatasetPage, RegisterRequest, UploadOptions
from parafit.server.api.dependencies import CurrentContext, NameSearch, Paging
from parafit.server.api.json_route import JsonRoute
from parafit.server.api.uploads import UploadRoute, upload_of
from parafit.server.operations import datasets

router = APIRouter(tags=["Datasets"], route_class=JsonRoute)

DatasetReference = Annotated[
    str,
    Path(description="An id, a name for its newest version, or `name@2` for version 2.", examples=["iris"]),
]


class DatasetUpload(UploadOptions):
    """A file to store, and how to read it."""

    file: UploadFile
    """CSV or other delimited text, a workbook, Parquet, Arrow, JSON or ARFF; it may be in gzip or zip."""


def upload_dataset(context: CurrentContext, form: Annotated[DatasetUpload, File()]) -> Dataset:
    """Store a file as a data set. The reply says how it was read and shows its first rows."""
    return datasets.store(context, upload_of(form.file), form)


router.add_api_route(
    "/datasets", upload_dataset, methods=["POST"], status_code=201, route_class_override=UploadRoute
)


@router.post("/datasets/register", status_code=201)
def register_dataset(context: CurrentContext, body: RegisterRequest) -> Dataset:
    """Use Parquet files where they are, without a copy. They must not change afterwards."""
    return datasets.register(context, body)


@router.get("/datasets")
def list_datasets(
    context: CurrentContext,
    paging: Paging,
    name: Annotated[Name | None, Query(description="List only the versions of this name.")] = None,
    search: NameSearch = None,
) -> DatasetPage:
    """List the data sets, newest first."""
    return datasets.list_page(context, paging.limit, paging.cursor, name, search)


@router.get("/datasets/{dataset}")
def get_dataset(context: CurrentContext, dataset: DatasetReference) -> Dataset:
    """Read a data set's columns, notes and first rows."""
    return datasets.read(context, dataset)


@router.delete("/datasets/{dataset}", status_code=204)
def delete_dataset(context: CurrentContext, dataset: DatasetReference) -> None:
    """Delete one version of a data set. Models fitted to it, and files registered in place, stay."""
    context.store.delete_dataset(dataset)
