"""What a STEP file says about its shapes: their unit, what it hides, and what lies elsewhere."""

from collections.abc import Iterator
from typing import Any

from OCP.STEPConstruct import STEPConstruct_ExternRefs
from OCP.STEPControl import STEPControl_Reader
from OCP.StepRepr import StepRepr_NextAssemblyUsageOccurrence, StepRepr_RepresentationContext
from OCP.StepShape import (
    StepShape_ContextDependentShapeRepresentation,
    StepShape_ShapeDefinitionRepresentation,
)
from OCP.StepVisual import (
    StepVisual_ContextDependentOverRidingStyledItem,
    StepVisual_Invisibility,
    StepVisual_PresentationLayerAssignment,
    StepVisual_PresentationStyleByContext,
    StepVisual_StyledItem,
)

from meshdex_shapes.readers.brep_document import text_of
from meshdex_shapes.readers.formats import suffix_of

Entity = Any
Usage = StepRepr_NextAssemblyUsageOccurrence  # one copy of a part in an assembly


class Entities:
    """The entities of a file that has been parsed. Any reference in a damaged one can be None."""

    def __init__(self, reader: STEPControl_Reader) -> None:
        self._session = reader.WS()
        self._all = reader.Model().Entities()

    def has_length_unit(self) -> bool:
        for context in self._each(StepRepr_RepresentationContext):
            if hasattr(context, "GlobalUnitAssignedContext"):
                context = context.GlobalUnitAssignedContext()
            units = context.Units() if hasattr(context, "Units") else None
            if any("LengthUnit" in type(unit).__name__ for unit in _listed(units)):
                return True
        return False

    def attached_files(self) -> Iterator[tuple[Entity, str]]:
        """Each product definition that names a file, with that file's name."""
        references = STEPConstruct_ExternRefs(self._session)
        references.LoadExternRefs()
        for number in range(1, references.NbExternRefs() + 1):
            product, file = references.ProdDef(number), references.DocFile(number)
            # OpenCASCADE's own FileName looks on the disk for which of several names to give.
            if file is not None:
                yield product, _file_name(file) or text_of(file.Id())
            elif hasattr(product, "DocIds"):  # AP203 has no kind of document just for files
                for name in filter(None, map(_file_name, _listed(product.DocIds()))):
                    yield product, name

    def components(self) -> set[Entity]:
        """The product definitions that stand in an assembly."""
        return {usage.RelatedProductDefinition() for usage in self._each(Usage)}

    def hidden(self) -> Iterator[Entity]:
        """The items that are hidden wherever they stand, and each `Usage` that is hidden."""
        items = [
            item
            for invisibility in self._each(StepVisual_Invisibility)
            if type(invisibility) is StepVisual_Invisibility  # a subtype is for one saved view
            for entity in _selected(invisibility.InvisibleItems())
            for item in _members(entity)
        ]
        usages = dict(self._usages_by_context()) if items else {}
        for item in items:
            if not isinstance(item, StepVisual_StyledItem):
                yield item
            elif not (contexts := _contexts(item)):
                yield item.ItemAP242().Value()
            elif len(contexts) == 1:  # more are a path to a copy within one copy of an assembly
                yield usages.get(contexts[0])

    def _usages_by_context(self) -> Iterator[tuple[Entity, Entity]]:
        """Each usage under itself, its representations and the relationship that places it."""
        shapes = [
            (tie.UsedRepresentation(), tie.Definition().PropertyDefinition())
            for tie in self._each(StepShape_ShapeDefinitionRepresentation)
        ] + [
            (tie.RepresentationRelation(), tie.RepresentedProductRelation())
            for tie in self._each(StepShape_ContextDependentShapeRepresentation)
        ]
        for context, shape in shapes:
            if shape and isinstance(usage := shape.Definition().Value(), Usage):
                yield context, usage
                yield usage, usage

    def _each(self, kind: Any) -> Iterator[Entity]:
        entities = self._all.Typed(kind.get_type_descriptor_s())
        entities.Start()
        while entities.More():
            yield entities.Value()
            entities.Next()


def _file_name(document: Entity | None) -> str:
    """Whichever of a document's texts has a suffix."""
    texts = (document.Id(), document.Name(), document.Description()) if document else ()
    return next((text for text in map(text_of, texts) if suffix_of(text)), "")


def _members(entity: Entity) -> list[Entity]:
    is_layer = isinstance(entity, StepVisual_PresentationLayerAssignment)
    return _selected(entity.AssignedItems()) if is_layer else [entity]


def _contexts(item: StepVisual_StyledItem) -> list[Entity]:
    """What limits a styled item to one copy of its part, if anything does."""
    if isinstance(item, StepVisual_ContextDependentOverRidingStyledItem):
        return _selected(item.StyleContext())
    return [
        style.StyleContext().Value()
        for style in _listed(item.Styles())
        if isinstance(style, StepVisual_PresentationStyleByContext)
    ]


def _selected(array: Any) -> list[Entity]:
    """The entities in an array of STEP's select types, each of which wraps one."""
    return [select.Value() for select in _listed(array)]


def _listed(array: Any) -> list[Any]:
    return [] if array is None else list(array)  # the binding's arrays are true when empty
