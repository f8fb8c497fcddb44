"""QDA with 32 features and 10 classes, served on one core while the client has another."""

import io
import re
import shutil
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import peers, samples
from benchmarks.interfaces import file_of, frame_of
from benchmarks.running import RUN
from benchmarks.services import MLSERVER, call, encode, mlserver, on_core, parafit
from benchmarks.timing import Job, Result, measure

INFER = "/v2/models/model/infer"
MANY = 10_000
# MLServer's quickest route is gRPC with raw bytes. Its own environment has the client.
GRPC_CLIENT = """
import statistics, sys, time
import grpc, numpy as np
from mlserver.grpc import dataplane_pb2 as pb, dataplane_pb2_grpc as api
x = np.load(sys.argv[2])
channel = grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}", [("grpc.enable_http_proxy", 0)])
stub = api.GRPCInferenceServiceStub(channel)
request = pb.ModelInferRequest(model_name="model", raw_input_contents=[x.tobytes()])
request.inputs.add(name="x", datatype="FP64", shape=x.shape)
request.outputs.add(name="predict_proba")
times = []
for _ in range(15):
    started = time.perf_counter()
    stub.ModelInfer(request)
    times.append(time.perf_counter() - started)
print(statistics.median(times))
"""


def seconds_per_request(client, path, body):
    """From the requests a second that wrk gets over 16 connections."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(f'wrk.method = "POST"\nwrk.body = [==[{encode(body).decode()}]==]\n')
        script.write('wrk.headers["Content-Type"] = "application/json"\n')
        script.flush()
        command = ["wrk", "-t1", "-c16", "-d3s", "-s", script.name, str(client.base_url.join(path))]
        output = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in output, output
    return 1 / float(re.search(r"Requests/sec:\s*([\d.]+)", output)[1])


def tensor(x):
    rows = {"name": "x", "datatype": "FP64", "shape": x.shape, "data": x.ravel()}
    return {"inputs": [rows], "outputs": [{"name": "predict_proba"}]}


def binary_tensor(x):
    body = tensor(x)
    del body["inputs"][0]["data"]
    body["inputs"][0]["parameters"] = {"binary_data_size": x.nbytes}
    header = encode(body | {"parameters": {"binary_data_output": True}})
    return {"content": header + x.tobytes(), "headers": {"inference-header-content-length": str(len(header))}}


def posteriors(reply):
    if length := reply.headers.get("inference-header-content-length"):
        return np.frombuffer(reply.content[int(length) :])
    if "arrow" in reply.headers["content-type"]:
        return (
            pa.ipc.open_file(io.BytesIO(reply.content))
            .read_pandas()
            .filter(like="posterior_")
            .to_numpy()
            .ravel()
        )
    return np.ravel(reply.json().get("posteriors") or reply.json()["outputs"][0]["data"])


def one_row(ours, theirs, x):
    routes = {
        "predict": (ours, "/models/model/predict", {"data": {"x": x}}),
        "V2": (ours, INFER, tensor(x)),
        "MLServer": (theirs, INFER, tensor(x)),
    }
    answers = [posteriors(call(*route)()) for route in routes.values()]
    np.testing.assert_allclose(answers[:2], [answers[2]] * 2, atol=1e-9)
    rounds = [
        [seconds_per_request(*route) for route in routes.values()] for _ in range(1 if RUN.quick else 3)
    ]
    seconds = dict(zip(routes, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    for route, target in [("predict", 3.5), ("V2", 2)]:
        job = f"one row through {route}, under load"
        yield Result(job, seconds[route], "MLServer", seconds["MLServer"], target)


def many_rows(ours, theirs, grpc_port, x):
    def compare(name, our_call, target):
        peer = {"MLServer, JSON": call(theirs, INFER, tensor(x))}
        return measure(Job(f"{len(x):,} rows as {name}", our_call, peer, target, 1e-9, False, posteriors))

    yield compare("JSON", call(ours, "/models/model/predict", {"data": {"x": x}}), 2.5)
    yield compare("a V2 JSON tensor", call(ours, INFER, tensor(x)), 2.5)
    files = file_of(frame_of(x, 0), "arrow")
    for name, our_call, target in [
        ("a V2 binary tensor", call(ours, INFER, **binary_tensor(x)), 5),
        ("an Arrow file", call(ours, "/models/model/predict-file", files=files), 4),
    ]:
        result = compare(name, our_call, target)
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "x.npy"), x)
            command = [MLSERVER.with_name("python"), "-c", GRPC_CLIENT, str(grpc_port), path]
            over_grpc = float(subprocess.check_output(command))
        yield (
            result
            if result.theirs < over_grpc
            else Result(result.job, result.ours, "MLServer, gRPC", over_grpc, target)
        )


def results(seed):
    if not shutil.which("wrk"):
        print("wrk is not installed, so serving is not measured.")
        return
    x, y = samples.classes(50_000, 32, 10)
    with ExitStack() as stack:
        with on_core(0):
            ours = stack.enter_context(parafit()).client
            theirs, grpc_port = stack.enter_context(mlserver(peers.FASTEST["QDA"]().fit(x, y)))
        data = {"x": x, "y": y, "features": list(frame_of(x[:1], 0).columns[:-1])}
        call(
            ours,
            "/models",
            {"spec": {"kind": "gaussian", "covariance": "full"}, "data": data, "name": "model"},
        )()
        with on_core(-1):
            yield from one_row(ours, theirs, x[:1])
            yield from many_rows(ours, theirs, grpc_port, x[:MANY])
