"""A shape's holes and shafts as stored records, in its file's own frame. Many have none."""

from meshdex_shapes.descriptors.descriptor import ANY_LENGTH, Descriptor
from meshdex_shapes.features.finding import FEATURES_VERSION, feature_table
from meshdex_shapes.features.records import RECORD, Records
from meshdex_shapes.posed_mesh import PosedMesh


def compute(posed: PosedMesh) -> Records:
    return feature_table(posed.surface).records


DESCRIPTOR = Descriptor("features", FEATURES_VERSION, RECORD, ANY_LENGTH, compute)
