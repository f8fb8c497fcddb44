"""Stored things and studies as plots: the numbers and names that `parafit.server.plots` draws."""

from parafit.modelling.families.gaussian import Gaussian
from parafit.server.operations.context import Context
from parafit.server.operations.plots.classifier import classifier_plot
from parafit.server.operations.plots.densities import densities_plot, has_plain_densities
from parafit.server.operations.plots.regression import regression_plot
from parafit.server.operations.plots.subject import subject_of
from parafit.server.operations.stored_models import open_model
from parafit.server.plots.sheet import Plot


def model_plot(context: Context, reference: str) -> Plot:
    stored = open_model(context, reference)
    subject = subject_of(context, stored)
    fitted = stored.fitted
    if not fitted.classes:
        return regression_plot(subject, fitted)
    if isinstance(fitted, Gaussian) and has_plain_densities(fitted):
        return densities_plot(subject, fitted, context.limits)
    return classifier_plot(subject, fitted)
