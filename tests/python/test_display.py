import io
from datetime import date
from xml.etree import ElementTree

import matplotlib
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import circa
from circa.fields import Field

BUDGET = "ERROR WITHIN 10%"


@pytest.fixture(scope="module")
def shop(sales):
    db = circa.connect()
    db.load("sales", sales)
    return db


def drawn(result, **options):
    ax = Figure().subplots()
    assert result.plot(ax=ax, **options) is ax
    return ax


def texts(ax):
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return {node.text for node in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")}


def html(result):
    return ElementTree.fromstring(result._repr_html_().replace("<br>", "<br/>"))


def test_html_shows_each_interval_and_the_guarantee(shop):
    result = shop.sql(f"SELECT region, avg(price) AS p FROM sales GROUP BY ALL {BUDGET}")
    page = html(result)
    assert [cell.text for cell in page.iter("th")] == ["region", "p"]
    for shown, (region, value, low, high) in zip(page.find(".//tbody"), result, strict=True):
        name, estimate, interval = shown.itertext()
        shown_low, shown_high = map(float, interval.split(" to "))
        step = (high - low) / 10
        assert (name, float(estimate)) == (region, pytest.approx(value, abs=step))
        assert low - step < shown_low <= low < high <= shown_high < high + step
    assert "probabilistic, 95% confidence" in "".join(page.itertext())


def test_html_is_short_and_keeps_text_as_text(db):
    odd = '<script>a & "b"</script>'
    db.load("t", pa.table({odd: [odd] * 25}))
    page = html(db.sql("SELECT * FROM t"))
    assert [cell.text for cell in (*page.iter("th"), *page.iter("td"))] == [odd] * 21
    assert "and 5 more" in "".join(page.itertext())


@pytest.mark.parametrize(
    ("cells", "spelled"),
    [
        (["1.2345", "1.1111", "1.3001"], ("1.23", "1.11 to 1.31")),
        (["-0.001", "-0.5555", "0.5555"], ("0.0", "-0.6 to 0.6")),
        (["123456.7", "100000.9", "150000.1"], ("123457", "100000 to 150001")),
        (["2e+300", "1e+300", "3e+300"], ("2e+300", "1e+300 to 3e+300")),
        (["1.25", None, "inf"], ("1.25", "? to inf")),
        (["1.23456789"] * 3, ("1.23456789", "")),
    ],
)
def test_limits_are_rounded_outwards(cells, spelled):
    assert Field("x", "DOUBLE", 0, has_limits=True).spelled(cells) == spelled


def test_bars_span_their_intervals(shop):
    result = shop.sql(f"SELECT region, avg(price), avg(quantity) FROM sales GROUP BY ALL {BUDGET}")
    ax = drawn(result)
    assert [label.get_text() for label in ax.get_xticklabels()] == [row[0] for row in result]
    cells = [row[i : i + 3] for i in (1, 4) for row in result]
    whiskers = [segment for lines in ax.collections for segment in lines.get_segments()]
    for bar, (bottom, top), cell in zip(ax.patches, whiskers, cells, strict=True):
        assert (bar.get_height(), bottom[1], top[1]) == pytest.approx(cell)
        assert bottom[0] == pytest.approx(bar.get_center()[0])
    assert {"avg(price)", "avg(quantity)", "probabilistic, 95% confidence"} <= texts(ax)


def test_a_second_key_gives_a_line_and_a_band_for_each_value(shop):
    result = shop.sql(
        f"SELECT quantity, region, avg(price) FROM sales GROUP BY ALL ORDER BY 1 DESC {BUDGET}"
    )
    ax = drawn(result)
    regions = [label.get_text() for label in ax.get_legend().get_texts()]
    assert sorted(regions) == ["east", "north", "south"]
    for region, line, band in zip(regions, ax.lines, ax.collections, strict=True):
        rows = sorted(row for row in result if row[1] == region)
        assert line.get_xydata().tolist() == [[row[0], row[2]] for row in rows]
        corners = {(row[0], limit) for row in rows for limit in row[3:]}
        assert set(map(tuple, band.get_paths()[0].vertices)) == corners
    assert len(drawn(result, x="region").patches) == len(drawn(result, kind="bar").patches) == 27


def test_numeric_keys_of_an_exact_result_are_not_drawn_as_measures(shop):
    ax = drawn(shop.sql("SELECT region, quantity, avg(price) AS p FROM sales GROUP BY ALL"))
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.patches)) == ("region", "p", 27)


def test_dates_nulls_and_dollars(db):
    days = [date(2024, 1, 2), date(2024, 1, 1), date(2024, 1, 3)]
    names = ["$1 to $2", "_a$^$", None]
    db.load("t", pa.table({"day": days, "$k$": names, "$v$": [1, None, 3], "n": [1, 2, None]}))
    line = drawn(db.sql('SELECT day, "$v$" FROM t')).lines[0]
    assert list(line.get_xdata()) == sorted(days)
    for sql in ('SELECT "$k$", "$v$" FROM t', 'SELECT day, "$k$", "$v$" FROM t'):
        assert {"$1 to $2", "_a$^$", "NULL", "$k$", "$v$"} <= texts(drawn(db.sql(sql)))
    assert "NULL" in texts(drawn(db.sql('SELECT n, "$v$" FROM t')))
    assert [bar.get_height() for bar in drawn(db.sql("SELECT 1.5, 2")).patches] == [1.5, 2]
    assert not drawn(db.sql('SELECT "$k$", n FROM t WHERE n > 9')).patches


@pytest.mark.parametrize(
    ("sql", "options", "message"),
    [
        ("SELECT 'a'", {}, "no column of numbers"),
        ("SELECT 1 AS a", {"y": "b"}, "no such column"),
        ("SELECT 'a' AS a, 1", {"y": "a"}, "it is VARCHAR"),
        ("SELECT 'a', 1", {"kind": "line"}, "cannot draw a line"),
        ("SELECT 'a', 1", {"kind": "pie"}, "kind"),
        ("SELECT region, price FROM sales LIMIT 9", {}, "one mark"),
        ("SELECT price, count(*) FROM sales GROUP BY 1", {"kind": "bar"}, "9,900 categories"),
    ],
)
def test_what_cannot_be_plotted_is_named(shop, sql, options, message):
    with pytest.raises(circa.Error, match=message):
        drawn(shop.sql(sql), **options)
