"""A model's holes, shafts and patterns. This runs in the sandbox, and imports kernels there."""

from meshdex_shapes.features.values import Features
from meshdex_workers.sandbox.model_inputs import Model


def features_of(model: Model) -> Features:
    from meshdex_shapes.features.finding import find_features

    return find_features(model.load())
