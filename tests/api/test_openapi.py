import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.api.calls import SET_B, classifier, polynomial
from tests.api.operations import DOCUMENT, OPERATIONS, SCHEMAS
from tests.docs import ROOT
from tests.server import Server

EXAMPLE_ROOT = "file:///srv/data"
NULL = {"type": "null"}
# An exported model is its own example.
WITHOUT_EXAMPLE = {"import_model"}


def walk(schema, where):
    """A schema and every one written inside it, with a name for each."""
    yield where, schema
    for name, field in schema.get("properties", {}).items():
        yield from walk(field, f"{where}.{name}")
    for inner in [*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(inner, dict):
            yield from walk(inner, where)


def name_of(reference):
    return reference.rpartition("/")[2]


def resolve(schema):
    return SCHEMAS[name_of(schema["$ref"])] if "$ref" in schema else schema


def reachable(node, found):
    """`found`, with the names of the schemas that `node` leads to."""
    for name in set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(node))) - found:
        found.add(name)
        reachable(SCHEMAS[name], found)
    return found


def body_of(operation, media_type="application/json"):
    return operation.get("requestBody", {}).get("content", {}).get(media_type)


def examples_of(operation):
    schema = body_of(operation)["schema"]
    return schema.get("examples") or resolve(schema).get("examples", [])


def with_defaults(value, schema):
    """What a generated client sends: every field that has a default."""
    schema = resolve(schema)
    if "anyOf" in schema:
        return with_defaults(value, schema["anyOf"][0])
    if "discriminator" in schema:
        return with_defaults(value, {"$ref": schema["discriminator"]["mapping"][value["kind"]]})
    if isinstance(value, list):
        return [with_defaults(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict) or not (fields := schema.get("properties")):
        return value
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    return defaults | {name: with_defaults(item, fields[name]) for name, item in value.items()}


NODES = [node for name, schema in SCHEMAS.items() for node in walk(schema, name)]
WITH_JSON_BODY = [name for name, operation in OPERATIONS.items() if body_of(operation)]


def offenders(is_wrong):
    return sorted({where for where, schema in NODES if is_wrong(schema)})


def test_the_committed_document_is_current():
    committed = json.loads((ROOT / "openapi/openapi.json").read_text())
    assert committed == DOCUMENT, "run `make openapi`"


def test_every_operation_and_parameter_is_described():
    assert len(OPERATIONS) == sum(map(len, DOCUMENT["paths"].values())), "two operations share an id"
    for name, operation in OPERATIONS.items():
        assert re.fullmatch(r"[a-z]+(_[a-z]+)*", name)
        assert operation.get("description"), name
        assert len(operation["tags"]) == 1, name
        assert all(parameter.get("description") for parameter in operation.get("parameters", ())), name


def test_every_object_and_field_is_described():
    objects = {name: schema for name, schema in SCHEMAS.items() if "properties" in schema}
    fields = {
        f"{name}.{key}": field for name in objects for key, field in objects[name]["properties"].items()
    }
    assert [name for name, schema in (objects | fields).items() if not schema.get("description")] == []


def test_schemas_have_plain_names_and_are_all_used():
    assert [name for name in SCHEMAS if not re.fullmatch(r"([A-Z][a-z]+)+", name)] == []
    assert reachable(DOCUMENT["paths"], set()) == set(SCHEMAS)


def test_vocabularies_are_named():
    """A generator would call them the like of `GaussianSearchCovariancesType0Item`."""
    assert [where for where in offenders(lambda schema: "enum" in schema) if where not in SCHEMAS] == []


def test_unions_are_named_tagged_objects_without_a_default():
    """Otherwise the Go and Java clients do not compile."""
    assert offenders(lambda schema: "anyOf" in schema and schema["anyOf"][1:] != [NULL]) == []
    unions = offenders(lambda schema: "oneOf" in schema)
    assert set(unions) <= set(SCHEMAS)
    for name in unions:
        assert SCHEMAS[name]["discriminator"]["propertyName"] == "kind"
        assert all("kind" in resolve(member)["required"] for member in SCHEMAS[name]["oneOf"])
    assert offenders(lambda schema: "oneOf" in resolve(schema) and "default" in schema) == []


def test_numbers_keep_their_digits():
    """Without a format, clients use 32 bits."""

    def is_narrow(schema):
        if schema.get("type") == "number":
            return schema.get("format") != "double"
        most = schema.get("maximum", schema.get("exclusiveMaximum", 0))
        return schema.get("type") == "integer" and most > 2**31 and schema.get("format") != "int64"

    assert offenders(is_narrow) == []
    assert all(schema.get("format") == "int64" for where, schema in NODES if is_count(where, schema))


def is_count(where, schema):
    return where.endswith((".n_rows", ".n_parameters")) and schema.get("type") == "integer"


def test_there_are_no_tuples_and_labels_are_untyped():
    assert offenders(lambda schema: "prefixItems" in schema) == []
    assert SCHEMAS["Prediction"]["properties"]["predictions"]["items"] == {}


def test_vocabularies_in_replies_can_grow():
    """A new value would crash old clients. Those that requests share are the exception: specs come back."""
    replies = reachable([operation["responses"] for operation in OPERATIONS.values()], set())
    requests = reachable([operation.get("requestBody") for operation in OPERATIONS.values()], set())
    assert [name for name in replies - requests if "enum" in SCHEMAS[name]] == []


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_has_one_request_type_one_success_and_typed_errors(name):
    operation = OPERATIONS[name]
    success, *failures = sorted(operation["responses"])
    assert success.startswith("2")
    assert failures == ["4XX", "5XX"]
    if "requestBody" in operation:
        assert list(operation["requestBody"]["content"]) in (["application/json"], ["multipart/form-data"])


def test_forms_repeat_the_fields_of_a_list_and_have_no_nulls():
    """The TypeScript client would join a list with commas, and the Python one would send "None"."""
    forms = [form for operation in OPERATIONS.values() if (form := body_of(operation, "multipart/form-data"))]
    assert forms
    for form in forms:
        for name, field in resolve(form["schema"])["properties"].items():
            assert "anyOf" not in field, name
            assert field.get("type") != "array" or form["encoding"][name]["explode"], name


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Stands in for the folder that the example of registering names."""
    folder = tmp_path_factory.mktemp("root")
    (folder / "sales").mkdir()
    pq.write_table(pa.table({"day": [1, 2], "sales": [3.5, 4.5]}), folder / "sales/part.parquet")
    return folder.as_uri()


@pytest.fixture(scope="module")
def server(tmp_path_factory, root):
    with Server(tmp_path_factory.mktemp("server"), PARAFIT_DATASET_ROOTS=root) as server:
        classifier(server.client, SET_B, name="example")
        yield server


@pytest.mark.parametrize("name", sorted(set(WITH_JSON_BODY) - WITHOUT_EXAMPLE))
def test_the_examples_work_as_written_and_with_every_default(server, root, name):
    operation = OPERATIONS[name]
    in_path = [parameter for parameter in operation.get("parameters", ()) if parameter["in"] == "path"]
    path = operation["path"].format(**{found["name"]: found["schema"]["examples"][0] for found in in_path})
    if name == "invert":  # the example model is a classifier
        line = polynomial(server.client, {**SET_B, "y": [0.5, 1, 2.5, 6, 12, 20]}, 1)
        path = path.replace("example", line["id"])
    assert examples_of(operation)
    for example in examples_of(operation):
        for body in (example, with_defaults(example, body_of(operation)["schema"])):
            content = json.dumps(body).replace(EXAMPLE_ROOT, root)
            reply = server.client.request(operation["method"], path, content=content)
            assert str(reply.status_code) in operation["responses"], reply.text


def test_the_examples_of_parts_of_requests_work(server):
    numbers = {**SET_B, "y": [0.5, 1, 2.5, 6, 12, 20]}
    requests = {
        "GaussianSpec": lambda part: ("/models", {"spec": part, "data": SET_B}),
        "PolynomialSpec": lambda part: ("/models", {"spec": part, "data": numbers}),
        "GivenGaussian": lambda part: ("/models", {"spec": {"kind": "gaussian"}, "given": part}),
        "GaussianSearch": lambda part: ("/model-selection", {"search": part, "data": SET_B}),
        "PolynomialSearch": lambda part: ("/model-selection", {"search": part, "data": numbers}),
    }
    bodies = {name_of(body_of(OPERATIONS[name])["schema"]["$ref"]) for name in WITH_JSON_BODY}
    assert set(offenders(lambda schema: "examples" in schema)) - bodies == set(requests)
    for name, request in requests.items():
        for example in SCHEMAS[name]["examples"]:
            for path, body in map(request, (example, with_defaults(example, SCHEMAS[name]))):
                reply = server.client.post(path, json=body)
                assert reply.is_success, reply.text
