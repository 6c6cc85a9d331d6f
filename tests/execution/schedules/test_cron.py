from contextlib import suppress
from datetime import datetime
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execution.schedules.cron import clean_cron, in_words, times_after
from plans.errors import Invalid

NEW_YEAR = datetime.fromisoformat("2030-01-01T00:00Z")  # A Tuesday.


@pytest.mark.parametrize(
    "cron, days",
    [
        ("0 9 * * 1", [7, 14, 21, 28]),
        ("0 9 * * 0", [6, 13, 20, 27]),
        ("0 9 * * 7", [6, 13, 20, 27]),
        ("0 9 * * 5-7", [4, 5, 6, 11]),
        ("0 9 * jan Mon,wed", [2, 7, 9, 14]),
        (" 0  9 * * sat-sun\n", [5, 6, 12, 13]),
        ("0 9 9 * MON", [7, 9, 14, 21]),
        ("@weekly", [6, 13, 20, 27]),
    ],
)
def test_s2_days_mean_what_they_mean_to_cron(cron, days):
    assert [time.day for time in islice(times_after(clean_cron(cron), "UTC", NEW_YEAR), 4)] == days


@pytest.mark.parametrize(
    "cron, says",
    [
        ("every day", "five fields"),
        ("* * * * * *", "this has 6"),
        ("61 * * * *", "Bad minute"),
        ("0 9 * * 8", "Bad day-of-week"),
        ("*/0 * * * *", "Bad minute"),
        ("0 0 30 2 *", "Bad day-of-month"),
        ("0 0 */31 2 1#5", "No date ever"),
    ],
)
def test_s2_nonsense_is_refused(cron, says):
    with pytest.raises(Invalid, match=says):
        clean_cron(cron)


FIELD = st.lists(st.sampled_from(["*", "1", "5", "L", "W", "#", "/", "-", ",", "SUN", "²"]), min_size=1, max_size=5)


@given(FIELD.map("".join), st.integers(0, 4))
def test_whatever_is_accepted_has_words_and_a_next_time(field, place):
    cron = None
    with suppress(Invalid):
        cron = clean_cron(" ".join(field if at == place else "*" for at in range(5)))
    assert cron is None or (in_words(cron) and next(times_after(cron, "Europe/Paris", NEW_YEAR)) > NEW_YEAR)
