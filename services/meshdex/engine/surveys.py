"""Starting surveys, such as families, and reading what they found."""

import json
import secrets
from dataclasses import replace
from typing import Any, cast

import msgspec

from meshdex.engine.core import Core
from meshdex.messages import DuplicatePage, FamilyPage, SuggestionPage
from meshdex.pages import PAGE_SIZE, fetch_page
from meshdex.service import Reads
from meshdex.tidying.values import TidyPlan
from meshdex_index.catalog import accepted, findings, jobs, surveys
from meshdex_index.families.values import Accepted, FamiliesPlan, Suggestion, SuggestionsPlan
from meshdex_index.filters.language import parse
from meshdex_index.values import DuplicateGroup, DuplicatesPlan, Filter, Job
from meshdex_shapes.errors import InputError

_BREADTHS = 0.1, 10


class SurveyCalls(Core):
    def find_duplicates(
        self,
        collection: str,
        include: list[str],
        where: Filter | None,
        against: str,
        tolerance: float,
    ) -> list[DuplicateGroup]:
        """The survey within this call. It stores nothing, so a read-only key may ask for it."""
        from meshdex_workers.steps.duplicates import survey

        plan = DuplicatesPlan(tuple(include), where, against, tolerance)
        return survey(self.database, self.collection(collection), plan, lambda share: None)

    def start_duplicates(self, collection: str, plan: DuplicatesPlan) -> Job:
        from meshdex_workers.steps.duplicates import check_plan

        check_plan(self.database, self.collection(collection), plan)
        return self._start_survey(collection, "duplicates", plan)

    def list_duplicates(self, collection: str, job: str, start: int, limit: int) -> DuplicatePage:
        return self._findings(DuplicatePage, "duplicates", collection, job, start, limit)

    def plan_tidy(self, collection: str, groups: list[DuplicateGroup]) -> TidyPlan:
        from meshdex.tidying.planning import plan_tidy

        return plan_tidy(cast(Reads, self), collection, groups, roots=self.roots)

    def start_families(self, collection: str, plan: FamiliesPlan) -> Job:
        plan = replace(plan, breadth=float(plan.breadth or 1))
        if not _BREADTHS[0] <= plan.breadth <= _BREADTHS[1]:
            raise InputError("breadth must be between {} and {}".format(*_BREADTHS))
        return self._start_survey(collection, "families", plan)

    def list_families(self, collection: str, job: str, start: int, limit: int) -> FamilyPage:
        return self._findings(FamilyPage, "families", collection, job, start, limit)

    def start_suggestions(self, collection: str, plan: SuggestionsPlan) -> Job:
        if not plan.key:
            raise InputError("name the metadata key whose values to suggest")
        return self._start_survey(collection, "suggestions", plan)

    def list_suggestions(self, collection: str, job: str, start: int, limit: int) -> SuggestionPage:
        return self._findings(SuggestionPage, "suggestions", collection, job, start, limit)

    def accept_suggestions(self, collection: str, suggestions: list[Suggestion], batch: str) -> int:
        if len(suggestions) > PAGE_SIZE:
            raise InputError(f"one call accepts at most {PAGE_SIZE:,} suggestions")
        key, batch = self.collection(collection).key, batch[:100] or secrets.token_hex(8)
        return accepted.write(self.catalog, key, suggestions, batch)

    def list_accepted(self, collection: str, key: str) -> list[Accepted]:
        return accepted.standing(self.catalog, self.collection(collection).key, key)

    def undo_accepted(self, collection: str, key: str, ids: list[str]) -> int:
        if len(ids) > PAGE_SIZE:
            raise InputError(f"one call takes back at most {PAGE_SIZE:,} values")
        return accepted.undo(self.catalog, self.collection(collection).key, key, ids)

    def _start_survey(self, collection: str, kind: str, plan: Any) -> Job:
        """Every plan has a `where`."""
        parse(plan.where)
        self.runner.check()
        key = self.collection(collection).key
        return self._announce(surveys.start(self.catalog, key, kind, plan))

    def _findings[Page](
        self, page: type[Page], kind: str, collection: str, job: str, start: int, limit: int
    ) -> Page:
        """`page` has `job`, `plan`, `total` and `next`, and the findings as its field `kind`."""
        record = surveys.finished_job(self.catalog, self.collection(collection).key, kind, job)
        every, start = findings.current(self.catalog, record), max(0, start)
        found, last = fetch_page(lambda count: list(every[start : start + count]), limit)
        about: dict[str, Any] = {
            "job": vars(jobs.get(self.catalog, record.id)),
            "plan": json.loads(record.options),
        }
        about |= {"total": len(every), "next": start + len(found) if last else 0}
        return msgspec.convert({**about, kind: found}, page)
