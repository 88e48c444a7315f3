"""The one step that computes descriptors: for new files, and for stored ones that lack some."""

from dataclasses import replace

from meshdex_index.catalog import completion, twins
from meshdex_index.catalog.geometry import Geometry
from meshdex_index.catalog.leases import Claim
from meshdex_index.catalog.records import ItemRecord
from meshdex_index.catalog.twins import Recipe
from meshdex_index.database import Database
from meshdex_index.versions import version_for
from meshdex_shapes.descriptors.registry import descriptors_on
from meshdex_shapes.errors import InputError, MeshdexError, OnlyLooksError
from meshdex_workers import sandbox
from meshdex_workers.sandbox.describing import describe_file
from meshdex_workers.sandbox.model_inputs import StoredModel

_COMMIT_SECONDS = 1.0  # a batch of slow files is cut short, so that other jobs get their turn


def run(database: Database, claim: Claim) -> None:
    """Describe and store the claim's files, or as many as fit in a short while."""
    is_deep, renderer = claim.job.kind == "deep", claim.collection.renderer
    wanted = descriptors_on("deep" if is_deep else "ingest")
    network = claim.collection.deep_model if is_deep else ""
    recipes = {
        item: Recipe(item.sha256, version_for(item.name, renderer), item.given_units, item.parts)
        for item in claim.items
    }
    versions = {each.name: each.version for each in wanted}
    # How soon a private job ends must not tell whether another collection has the same file.
    within = claim.collection.key if claim.job.is_private else None
    known = twins.known_geometry(database.catalog, set(recipes.values()), versions, network, within)

    calls = {}
    for item, recipe in recipes.items():
        held = [body.descriptors for body in known.get(recipe, [])] or [{}]
        if lacking := [each for each in wanted if any(each.name not in body for body in held)]:
            model = replace(StoredModel.of(database.store, item), reads_kept=not within)
            calls[recipe] = item.name, (model, item.parts, lacking, renderer, network)
    ran = sandbox.run_each(describe_file, [*calls.values()], _COMMIT_SECONDS) if calls else []
    outcomes = dict(zip(calls, ran, strict=False))

    results: dict[int, tuple[str, list[Geometry]] | str | None] = {}
    for item, recipe in recipes.items():
        outcome = outcomes.get(recipe)
        if isinstance(outcome, OnlyLooksError) and _came_with_a_folder(item):
            results[item.key] = None
        elif isinstance(outcome, InputError):  # the reason names the twin that was read
            results[item.key] = str(outcome).replace(calls[recipe][0], item.name, 1)
        elif isinstance(outcome, MeshdexError):
            raise outcome
        elif outcome:
            results[item.key] = recipe.version, _with_known(outcome, known.get(recipe))
        elif recipe not in calls:
            results[item.key] = recipe.version, known[recipe]
    completion.complete(database.catalog, claim, results)


def _came_with_a_folder(item: ItemRecord) -> bool:
    """A file that the user named is never passed over in silence."""
    return "/" in item.id and not item.explicit_id


def _with_known(computed: list[Geometry], known: list[Geometry] | None) -> list[Geometry]:
    pairs = zip(computed, known or computed, strict=True)
    return [replace(new, descriptors={**old.descriptors, **new.descriptors}) for new, old in pairs]
