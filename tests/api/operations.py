"""The API's operations, and stored things for their path parameters to name."""

from parafit.server.api.app import openapi_document
from tests.api.calls import SET_B, classifier, post, select, upload
from tests.docs import ROOT

DOCUMENT = openapi_document()
SCHEMAS = DOCUMENT["components"]["schemas"]
OPERATIONS = {
    operation["operationId"]: {**operation, "method": method.upper(), "path": path}
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}
IRIS = ROOT / "examples/iris.csv"


def new_resource(client, path):
    """The id of a new thing of the kind that this path names."""
    if path.startswith("/datasets"):
        return upload(client, IRIS)["id"]
    if path.startswith("/model-selection"):
        return select(client, SET_B)["id"]
    if path.startswith("/jobs"):
        request = {"spec": {"kind": "gaussian"}, "data": SET_B}
        return post(client, "/jobs", 202, kind="models", request=request)["id"]
    return classifier(client, SET_B)["id"]
