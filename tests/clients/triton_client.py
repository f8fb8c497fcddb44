"""Calls a server with tritonclient, in that client's own environment, and prints what it saw."""

import json
import sys

import numpy as np
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException

url, name, rows = sys.argv[1:]
x = np.array(json.loads(rows), np.float32)
client = InferenceServerClient(url.removeprefix("http://"))


def answer(result):
    labels = [
        label.decode() if isinstance(label, bytes) else label for label in result.as_numpy("predictions")
    ]
    return {"predictions": labels, "posteriors": result.as_numpy("posteriors").tolist()}


seen = {
    "health": [client.is_server_live(), client.is_server_ready(), client.is_model_ready(name)],
    "absent_is_ready": client.is_model_ready("absent"),
    "answers": [],
}
(declared,) = client.get_model_metadata(name, "1")["inputs"]
tensor = InferInput(declared["name"], list(x.shape), "FP32")
seen["answers"].append(answer(client.infer(name, [tensor.set_data_from_numpy(x)])))
for binary in (True, False):
    outputs = [InferRequestedOutput(output, binary) for output in ("posteriors", "predictions")]
    seen["answers"].append(answer(client.infer(name, [tensor.set_data_from_numpy(x, binary)], "1", outputs)))
(declared,) = client.get_model_metadata(f"{name}-towns")["inputs"]
towns, words = InferInput(declared["name"], [2], declared["datatype"]), np.array(["São Paulo", "Rio"], object)
seen["towns"] = [
    answer(client.infer(f"{name}-towns", [towns.set_data_from_numpy(words, binary)]))["posteriors"]
    for binary in (True, False)
]
try:
    client.infer("absent", [tensor])
except InferenceServerException as error:
    seen["error"] = error.message()
print(json.dumps(seen))
