"""Calls a server with KServe's client, in that client's own environment, and prints what it saw."""

import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

url, name, rows = sys.argv[1:]
x = np.array(json.loads(rows), np.float32)


def request(binary_input, binary_output):
    tensor = InferInput("input-0", list(x.shape), "FP32")
    tensor.set_data_from_numpy(x, binary_input)
    return InferRequest(name, [tensor], parameters={"binary_data_output": True} if binary_output else None)


async def main():
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        checks = client.is_server_live(url), client.is_server_ready(url), client.is_model_ready(url, name)
        seen = {
            "health": await asyncio.gather(*checks),
            "absent_is_ready": await client.is_model_ready(url, "absent"),
            "answers": [],
            "towns": [],
        }
        for encodings in [(True, False), (False, False), (True, True)]:
            reply = await client.infer(url, request(*encodings), name)
            seen["answers"].append({output.name: output.as_numpy().tolist() for output in reply.outputs})
        for binary in (True, False):
            towns = InferInput("x", [2], "BYTES")
            towns.set_data_from_numpy(np.array(["São Paulo", "Rio"], object), binary)
            reply = await client.infer(url, InferRequest(f"{name}-towns", [towns]), f"{name}-towns")
            seen["towns"].append(reply.outputs[1].as_numpy().tolist())
        try:
            await client.infer(url, request(True, False), "absent")
        except httpx.HTTPStatusError as error:
            seen["error"] = str(error)
    print(json.dumps(seen))


asyncio.run(main())
