"""Predicting and evaluating."""

import asyncio

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from starlette.types import Scope

from parafit.server.api.dependencies import CurrentContext, context_of
from parafit.server.api.json_route import DirectRoute, JsonRoute, array_response, validate_body
from parafit.server.api.routes.models import ModelReference
from parafit.server.operations import predictions
from parafit.server.operations.stored_models import open_model
from parafit.server.schemas.predictions import EvaluateRequest, Evaluation, Prediction, PredictRequest

router = APIRouter(tags=["Predictions"], route_class=JsonRoute)


def predict(context: CurrentContext, model: ModelReference, body: PredictRequest) -> Response:
    """Get a label with posteriors, or a number with an interval, for each row."""
    return array_response(predictions.predict(context, open_model(context, model), body))


class _PredictRoute(DirectRoute):
    async def answer(self, scope: Scope, body: bytes) -> Response:
        context, model = context_of(scope), scope["path_params"]["model"]
        # Yielding lets other requests catch up, so that a step runs for them all while its code is in the
        # processor's cache. Under load that saves a sixth of the time.
        await asyncio.sleep(0)
        if stored := predictions.quick_model(context, model, len(body)):
            request = validate_body(PredictRequest, body, context.limits)
            if request.data.dataset is None:
                await asyncio.sleep(0)
                reply = predictions.predict(context, stored, request)
                await asyncio.sleep(0)
                return array_response(reply)
        return await run_in_threadpool(
            lambda: predict(context, model, validate_body(PredictRequest, body, context.limits))
        )


router.add_api_route(
    "/models/{model}/predict",
    predict,
    methods=["POST"],
    response_model=Prediction,
    route_class_override=_PredictRoute,
)


@router.post("/models/{model}/evaluate")
def evaluate(context: CurrentContext, model: ModelReference, body: EvaluateRequest) -> Evaluation:
    """Score a model on rows whose target is known."""
    return predictions.evaluate(context, model, body)
