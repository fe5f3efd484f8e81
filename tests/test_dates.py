from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dacombo import DacomboError
from dacombo.tables import dates


def days(written, date_format=None):
    plain = [dates.day_as_written(value, date_format) for value in written]
    return list(map(dates.read_days(plain, "it").get, plain))


@pytest.mark.parametrize(
    "value",
    [
        "202404131430",
        "20240413143059",
        "20240413T143059Z",
        20240413.0,
        45395,
        "45395,604",
        1713018600123456789,
        "2024/04/13 4:02:26 PM GMT+5:30",
        "2024/04/13 4:02:26 p.m. GMT-5",
        "Sat Apr 13 2024 14:30:00 GMT+0200 (Central European Summer Time)",
        "Saturday, 13th of April 2024, 3pm",
        "10:15 AM Apr 13, 2024",
        "10:15 13-04-2024",
        "Apr. 13, 2024 2:30\u202fPM",
        "13APR2024:14:30:00",
        "Reviewed in the United States on April 13, 2024",
        "13. April 2024 um 14:30 Uhr",
        "13 avril 2024 à 14h30",
        "13 de abril de 2024",
        "2024年4月13日(土) 14時30分",
        "2024. 4. 13. 오후 2:30:00",
    ],
)
def test_a_day_in_any_dress(value):
    assert days([value]) == [date(2024, 4, 13)]


@pytest.mark.parametrize(
    "names",
    [
        "Jan Feb March Apr May June July Aug Sept Oct Nov Dec",
        "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "ene feb mar abr may jun jul ago sep oct nov dic",
        "jan fev mar abr mai jun jul ago set out nov dez",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
        "Jan Feb Mar Apr Mei Jun Jul Agu Sep Okt Nov Des",
    ],
)
def test_months_by_name(names):
    written = [f"10:15 3 {name} 2024" for name in names.split()]
    assert days(written) == [date(2024, month, 3) for month in range(1, 13)]


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2033, 1, 1)),
    st.sampled_from(["%Y%m%d%H%M", "%Y%m%d%H%M%S", "%H:%M %b %d %Y", "%I:%M%p %d %B %y", "%c"]),
)
def test_a_stamp_gives_its_own_day(moment, style):
    assert days([moment.strftime(style)]) == [moment.date()]


@pytest.mark.parametrize("missing", ["N/A", "null", "NaT", "-", "#VALUE!", "0000-00-00", 0, None])
@pytest.mark.parametrize("date_format", [None, "%d/%m/%Y"])
def test_a_missing_date_is_blank(missing, date_format):
    assert days(["13/04/2024", missing], date_format) == [date(2024, 4, 13), None]


@pytest.mark.parametrize(
    "value",
    ["240413143000", "130420241430", "123456789", "1 year 11 months ago", "Apr 13 9:30", "9:30"],
)
def test_a_refusal_quotes_the_value_as_the_file_has_it(value):
    with pytest.raises(DacomboError, match=f"'{value}' is no date"):
        days([value])


@pytest.mark.parametrize(("date_format", "lacking"), [("%M/%Y", "month"), ("%d/%m", "year")])
def test_a_format_that_would_invent_a_field_is_refused(date_format, lacking):
    with pytest.raises(DacomboError, match=f"has no {lacking}"):
        days(["04/2024"], date_format)
    assert days(["2024"], "%Y") == days(["01/2024"], "%m/%Y") == [date(2024, 1, 1)]
