from datetime import UTC, datetime

import pytest

from meshdex_workers.runners.beat import next_run


@pytest.mark.parametrize(
    ("when", "days"),
    [
        ("0 3 * * 7", [7, 14, 21, 28]),
        ("0 3 * * sat-sun", [6, 7, 13, 14, 20, 21, 27, 28]),
        ("0 3 10 * *", [10]),
        ("0 3 10 * mon", [1, 8, 10, 15, 22, 29]),
        ("0 3 */2 * 1", [1, 15, 29]),
    ],
)
def test_a_cron_line_names_the_days_that_it_does_in_cron(when, days):
    runs = [datetime(2024, 1, 1, tzinfo=UTC)]  # a Monday
    while runs[-1].month == 1:
        runs.append(datetime.fromtimestamp(next_run(when, runs[-1].timestamp()), UTC))
    assert [run.day for run in runs[1:-1]] == days
