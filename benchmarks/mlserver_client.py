"""A frame to predictions and back with MLServer's codecs. It times itself, in MLServer's environment."""

import statistics
import sys
import time
from http.client import HTTPConnection

import grpc
import numpy as np
import pandas as pd
from mlserver.codecs import NumpyCodec, NumpyRequestCodec
from mlserver.grpc.converters import ModelInferRequestConverter, ModelInferResponseConverter
from mlserver.grpc.dataplane_pb2_grpc import GRPCInferenceServiceStub
from mlserver.types import InferenceResponse, RequestOutput


def over_rest(port):
    def infer(request):
        connection = HTTPConnection("127.0.0.1", port)
        body = request.model_dump_json(exclude_none=True).encode()
        connection.request("POST", "/v2/models/model/infer", body, {"content-type": "application/json"})
        return InferenceResponse.model_validate_json(connection.getresponse().read())

    return infer


def over_grpc(port):
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
    stub = GRPCInferenceServiceStub(grpc.insecure_channel(f"127.0.0.1:{port}", options))

    def infer(request):
        message = ModelInferRequestConverter.from_types(request, "model", use_raw=True)
        return ModelInferResponseConverter.to_types(stub.ModelInfer(message))

    return infer


def predict(infer, frame):
    """One tensor, and labels taken from the posteriors, are quicker than PandasCodec and a second output."""
    request = NumpyRequestCodec.encode_request(frame.to_numpy())
    request.outputs = [RequestOutput(name="predict_proba")]
    posteriors = NumpyCodec.decode_output(infer(request).outputs[0])
    return pd.DataFrame(posteriors, frame.index).assign(prediction=posteriors.argmax(axis=1))


if __name__ == "__main__":
    protocol, port, rows_path, answer_path = sys.argv[1:]
    infer = {"REST": over_rest, "gRPC": over_grpc}[protocol](int(port))
    frame, seconds = pd.DataFrame(np.load(rows_path)), []
    for _ in range(4):
        started = time.perf_counter()
        answer = predict(infer, frame)
        seconds.append(time.perf_counter() - started)
    np.save(answer_path, answer.drop(columns="prediction").to_numpy())
    print(statistics.median(seconds[1:]))
