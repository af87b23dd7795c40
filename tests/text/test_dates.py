from datetime import UTC, datetime

import pytest

from memkit.text.dates import date_in_fields, date_in_text

DAY = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-01: moved to Oslo",
        "[2025-03-01] moved to Oslo",
        "**2025/3/1** moved to Oslo",
        "2025-03-01: the launch is now due on 2025-05-17",
        "2025-03-01: Deadline moved to 17 May 2025",
        "2025-03-01T01:00:00+01:00 moved to Oslo",
        "On 1 March 2025 she moved to Oslo",
        "March 1st, 2025 - moved to Oslo",
        "2025年3月1日：搬到奥斯陆",
        "Lives in Oslo (2025-03-01)",
        "Lives in Oslo - 2025-03-01",
        "Lives in Oslo, as of Mar 1, 2025.",
        "Due on 2025-05-17 (noted 2025-03-01)",
        "Observed at: 2025-03-01T00:00:00Z",
        "upd:2025-03-01,refs:0",
        "Created 2025-01-05, updated 2025-03-01",
        "Saturday, March 1, 2025: moved to Oslo",
        "2025‑03‑01: moved to Oslo",
        "The report will be late as of 2025-03-01",
        "Pinned the version of the server (2025-03-01)",
    ],
)
def test_a_date_that_opens_or_stamps_a_line(text):
    assert date_in_text(text) == DAY


@pytest.mark.parametrize(
    "text",
    [
        "Deadline: 2025-03-01",
        "Due date: 2025-03-01",
        "The report is due on 2025-03-01",
        "Launch deadline (2025-03-01)",
        "Launch planned - 2025-03-01",
        "Must be completed on 2025-03-01",
        "2025-03-01 is the deadline",
        "2025-03-01: deadline for the report",
        "2025-03-01 to 2025-03-09 on leave",
        "The certificate expires 2025-03-01",
        "Born (2025-03-01)",
        "2025-03-01-design.md has the plan",
        "Stored at docs/2025-03-01/plan.md",
        "Uses release 2025.3.1",
        "2025.3.1 fixes the crash",
        "Pinned the server (2025.3.1)",
        "03/01/2025: moved to Oslo",
        "2025-02-30: moved to Oslo",
        "March 2025: moved to Oslo",
        "Must be fully completed on 2025-03-01",
        "Should be reviewed and fixed on 2025-03-01",
        "Deadline updated: 2025-03-01",
        "Python 3.8 EOL (2025-03-01)",
        "TODO finish the migration (2025-03-01)",
        "Wedding anniversary - 2025-03-01",
        "Protocol version (2025-03-01)",
        "Abgabefrist (2025-03-01)",
        "Fecha límite - 2025-03-01",
        "締め切り (2025-03-01)",
        "2025-03-01 截止",
        "2025-03-01: Frist für den Bericht",
    ],
)
def test_other_dates_say_nothing_of_when_it_was_written(text):
    assert date_in_text(text) is None


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-25 10:00 PM",
        "2025-03-26 12:00am UTC+2",
        "2025-03-25 23:00:00 +0100",
        "2025-03-25 14:00:00 -0800",
        "2025-03-25T18:30:00.000-03:30",
        "Tue, 25 Mar 2025 22:00:00 GMT",
        "Tue Mar 25 2025 23:00:00 GMT+0100 (CET)",
        "March 25, 2025 at 10:00 pm",
        "3/25/2025, 10:00:00 PM",
        "25.03.2025 22:00",
    ],
)
def test_times_and_zones_as_people_and_programs_write_them(written):
    moment = datetime(2025, 3, 25, 22, tzinfo=UTC)
    assert date_in_text(f"{written}: moved to Oslo") == moment
    assert date_in_fields({"creationDate": written}) == moment


@pytest.mark.parametrize(
    "value", ["2025-03-01", "2025-03-01 00:00:00", 1740787200, 1740787200000, "1740787200.0"]
)
@pytest.mark.parametrize("key", ["createdAt", "created_at", "timestamp"])
def test_a_field_may_be_text_or_a_count_since_1970(key, value):
    assert date_in_fields({key: value}) == DAY


@pytest.mark.parametrize("value", [None, True, 0, 2025, -1, 1e300, "soon", "", [DAY], "2025-13-01"])
def test_a_field_that_is_no_date_gives_none(value):
    assert date_in_fields({"createdAt": value, "dueAt": "2025-03-01"}) is None
