"""The routes, in the order that the API reference lists them."""

from parafit.server.api.routes import (
    aliases,
    datasets,
    file_predictions,
    health,
    inference,
    jobs,
    models,
    monitoring,
    page,
    plots,
    predictions,
    reference,
    selections,
    studies,
)

ROUTERS = [
    module.router
    for module in (
        datasets,
        selections,
        models,
        aliases,
        predictions,
        file_predictions,
        monitoring,
        studies,
        plots,
        jobs,
        inference,
        page,
        health,
        reference,
    )
]
