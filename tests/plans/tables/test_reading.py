from datetime import date
from io import BytesIO
from xml.etree import ElementTree

import pytest
from openpyxl import Workbook

from plans.errors import Invalid
from plans.tables import reading
from plans.tools import ToolError
from tests.calling import open_run_file

CLEAN = 'day,zip,name,amount\n2027-01-25,01234,"Li, Wei",1234.5\n2027-02-03,90210,Zoë,-8\n'
COLUMNS = {
    "day": ["2027-01-25", "2027-02-03"],
    "zip": ["01234", "90210"],
    "name": ["Li, Wei", "Zoë"],
    "amount": [1234.5, -8],
}
ROWS = [list(COLUMNS), [date(2027, 1, 25), "01234", "Li, Wei", 1234.5], [date(2027, 2, 3), "90210", "Zoë", -8]]


def workbook(**sheets):
    book, file = Workbook(), BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def read(data, **options):
    table = reading.read(data.encode() if isinstance(data, str) else data, "t.csv", **options)
    return {column.name: column.values for column in table.columns}


SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "german": "day;zip;name;amount\n25.01.2027;01234;Li, Wei;1.234,50 €\n03.02.2027;90210;Zoë;-8,00 €\n",
    "american": 'day\tzip\tname\tamount\n1/25/2027\t01234\tLi, Wei\t"$1,234.50"\n2/3/2027\t90210\tZoë\t($8)\n',
    "declared separator": "sep=|\nday|zip|name|amount\n25 Jan 2027|01234|Li, Wei|1 234,5\n3 Feb 2027|90210|Zoë|−8",
    "title": "Sales, by day\n\n" + CLEAN,
    "padded title": "Sales,,,\nExported:,2027-03-01,by,Ada\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "units": CLEAN.replace("amount\n", "amount\n,,,EUR\n"),
    "units with a dash": CLEAN.replace("amount\n", "amount\n,-,,$\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "totals and a remark": CLEAN + "Total,,,1226.5\n\nSource: the till\n",
    "repeated header": CLEAN.replace("\n2027-02", "\nday,zip,name,amount\n2027-02"),
    "spaces": CLEAN.replace("day,zip", " day , zip").replace(",Zoë", ", Zoë "),
    "xlsx": workbook(Cover=[["Sales"]], Sales=[["Sales in 2027"], [], *ROWS, [], ["Total", None, None, 1226.5]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_file(form):
    assert read(SAVED[form]) == COLUMNS


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ("price\n1,5\n2,25\n3,5\n", {"price": [1.5, 2.25, 3.5]}),
        ("Prices\n\nprice\n1.001,5 €\n2\n", {"price": [1001.5, 2]}),
        ("week,1,2\nNorth,5,6\n", {"week": ["North"], "1": [5], "2": [6]}),
        ("region,2026,2027\nNorth,1,2\n", {"region": ["North"], "2026": [1], "2027": [2]}),
        ("a,,a\nx,y,z\n", {"a": ["x"], "column_2": ["y"], "a_3": ["z"]}),
        ("a;b\n1.234;2,5\n", {"a": [1234], "b": [2.5]}),
        ("share,phone,land\n12.5%,+4930123456,NA\nn/a,+331234567,FR\n",
         {"share": [0.125, None], "phone": ["+4930123456", "+331234567"], "land": ["NA", "FR"]}),
        ("name,n\nAda,\nBo,2\n", {"name": ["Ada", "Bo"], "n": [None, 2]}),
        ("n,name\nnone,\n2,Bo\n", {"n": [None, 2], "name": [None, "Bo"]}),
        ("n,name\nunknown,\n2,Bo\n", {"n": ["unknown", "2"], "name": [None, "Bo"]}),
    ],
)  # fmt: skip
def test_awkward_columns(data, columns):
    assert read(data) == columns


@pytest.mark.parametrize(
    ("data", "message", "option", "value"),
    [
        ("a;b\nx;1.234\n", r"line 2: 1\.234 in b could be 1\.234 or 1234", {"decimal": ","}, 1234),
        ("a,b\nx,01/02/2027\n", "line 2: 01/02/2027 in b could be", {"dates": "mdy"}, "2027-01-02"),
        ("a,b\nx,é\n".encode("cp1252"), "not UTF-8", {"encoding": "cp1252"}, "é"),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(data, message, option, value):
    with pytest.raises(Invalid, match=message):
        read(data)
    assert read(data, **option)["b"] == [value]


def test_a_first_row_of_values_is_not_taken_for_a_header():
    with pytest.raises(Invalid, match=r"line 1: 3\.5 looks like a value"):
        read("North,3.5\nSouth,4\n")
    assert read("North,3.5\nSouth,4\n", header_row=0) == {"column_1": ["North", "South"], "column_2": [3.5, 4]}
    assert read("North,3.5\nSouth,4\n", header_row=1) == {"North": ["South"], "3.5": [4]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("\n\n", "is empty"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "line 3: 3 cells"),
        ('a,b\n1,"2\n3,4\n', "line 2: the quotes"),
        (b"PK\x03\x04 cut short", "not a readable .xlsx"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (workbook(S=[["a", "b"], [1, "=A2*2"]]), "formula in B2"),
    ],
    ids=range(6),
)
def test_a_broken_file_names_the_cause(data, message):
    with pytest.raises(Invalid, match=message):
        read(data)


def test_read_table_pages_and_says_what_it_left_out(use, uploaded):
    uploaded("t.csv", SAVED["totals and a remark"])
    table = use("read_table", path="t.csv", offset=1, limit=5)
    assert (table["count"], table["rows"]) == (2, [{"day": "2027-02-03", "zip": "90210", "name": "Zoë", "amount": -8}])
    assert table["notes"] == ["Left out the remarks from line 6 on.", "Left out the totals on line 4."]


def test_a_summary_never_adds_up_around_a_bad_cell(use, uploaded):
    uploaded("t.csv", "region,units,amount\nN,1,0.1\nN,1,0.2\nS,1,\nS,1,5\n")
    summary = use("summarize_table", path="t.csv")
    assert summary["groups"] == {"title": "amount by region", "labels": ["S", "N"], "values": [5, 0.3]}
    assert summary["columns"][2].items() >= {"missing": 1, "sum": 5.3, "median": 0.2, "max": 5}.items()
    uploaded("t.csv", "region,units,amount\nN,1,0.1\nN,1,0.2\nS,1,#DIV/0!\n")
    with pytest.raises(ToolError, match="Line 4: '#DIV/0!' in amount is not a number"):
        use("summarize_table", path="t.csv")


@pytest.mark.parametrize("kind", ["bar", "line"])
@pytest.mark.parametrize("values", [[3, -1], [0, 0], {"a": [1e-9, None], "b": [5e20, 1]}])
def test_a_chart_is_well_formed_and_its_labels_stay_text(use, tool_context, kind, values):
    use("chart", kind=kind, title="A & B", labels=["<script>\0", 2027], values=values)
    with open_run_file(tool_context.run_id, "chart.svg") as file:
        texts = {each.text for each in ElementTree.parse(file).iter()}
    assert {"A & B", "<script> ", "2027"} <= texts
