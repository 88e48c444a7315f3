"""Hole tables."""

from meshdex.engine.core import Core
from meshdex.messages import ShapeRef
from meshdex_index.catalog import descriptors, shapes
from meshdex_shapes.features.values import Features
from meshdex_workers.sandbox.recognising import features_of


class FeatureCalls(Core):
    def get_features(self, collection: str, shape: ShapeRef) -> Features:
        model = self.model(collection, shape)
        stored = self._stored_features(collection, shape.id) if shape.id else None
        return stored or self.in_sandbox(features_of, model)

    def _stored_features(self, collection: str, id: str) -> Features | None:
        """None if the shape waits for `reindex`."""
        import numpy as np

        from meshdex_shapes.descriptors.features import DESCRIPTOR
        from meshdex_shapes.features.finding import features_from

        row = shapes.by_id(self.catalog, self.collection(collection).key, id)
        wanted = DESCRIPTOR.name, DESCRIPTOR.version, [row.slot]
        for _, stored in descriptors.at_slots(self.catalog, row.collection, *wanted):
            return features_from(np.frombuffer(stored, DESCRIPTOR.dtype), row.units)
        return None
