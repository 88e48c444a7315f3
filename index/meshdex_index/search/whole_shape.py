"""What the methods that match whole shapes share: each hit's similarity, size and hand."""

from dataclasses import replace

import numpy as np

from meshdex_index.chunking import chunks
from meshdex_index.replica.view import View
from meshdex_index.search.method import Method, Query, Ranking
from meshdex_index.values import SearchOptions
from meshdex_shapes.descriptors.signature import DESCRIPTOR as SIGNATURE
from meshdex_shapes.signature.matching import match

# With min_similarity, a search looks further until this many candidates in a row have failed.
PATIENCE = 1000
_MATCHED_AT_ONCE = 2000


class WholeShapeMethod(Method):
    """A method whose hits get their similarity and handedness from matching signatures."""

    is_approximate = False

    def find(self, view: View, query: Query, options: SearchOptions) -> Ranking:
        assert query.size
        if options.size_within is not None:
            view = view.of_size(query.size, options.size_within)
        count, passed_before = options.k, -1
        while True:
            ranking = _with_matches(view, query, self.rank(view, query, count, options), count)
            similarity = ranking.details["similarity"]
            passing = np.flatnonzero(similarity >= options.min_similarity)[: options.k]
            gave_up = len(passing) == passed_before and self.is_approximate and not options.exact
            if len(passing) == options.k or len(ranking.slots) < count or gave_up:
                hits = ranking.take(passing)
                size_ratio = view.table.sizes[hits.slots] / query.size
                return Ranking(hits.slots, hits.scores, {**hits.details, "size_ratio": size_ratio})
            count, passed_before = 2 * len(similarity) + PATIENCE, len(passing)


def _with_matches(view: View, query: Query, ranking: Ranking, count: int) -> Ranking:
    """Give the first `count` slots their similarity and handedness, if the rerank has not."""
    similarity = [ranking.details.get("similarity", np.zeros(0, np.float32))]
    mirrored = [ranking.details.get("mirrored", np.zeros(0, np.bool_))]
    for slots in chunks(ranking.slots[len(similarity[0]) : count], _MATCHED_AT_ONCE):
        query.check_wanted()
        matches = match(query.arrays[SIGNATURE.name], view.records(SIGNATURE, np.array(slots))[0])
        similarity.append(matches.similarity)
        mirrored.append(matches.mirrored)
    details = {"similarity": np.concatenate(similarity), "mirrored": np.concatenate(mirrored)}
    return replace(ranking, details=details)
