import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey import DataWarning, InputError
from covey.tables.features import select_features
from covey.tables.preparing import read_columns
from covey.tables.table import read_table

POINTS = np.array([[1.5, -2.25], [1234.5, 0.125], [-7.0, 3.5], [0.25, 9876.75]])
BODY = "".join(f"{name},{a},{b}\n" for name, (a, b) in zip("pqré", POINTS, strict=True))
CLEAN = "name,width,height\n" + BODY
BARE = "".join(f"{a},{b}\n" for a, b in POINTS)


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": european(CLEAN),
    "decimal commas without a header": european(BARE),
    "thousands with dots": european(CLEAN).replace("1234", "1.234"),
    "thousands with commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with blanks": "  " + CLEAN.replace(",", " \t ").replace("\n", " \n  "),
    "space after the comma": CLEAN.replace(",", ", "),
    "no header": BODY,
    "header from pandas": "0,1\n" + BARE,
    "header from pandas, with a name": "0,1,name\n" + BARE.replace("\n", ",a\n"),
    "semicolons and three decimals": "a;b\n" + "".join(f"{a:.3f};{b:.3f}\n" for a, b in POINTS),
    "header of years": "name,2019,2020\n" + BODY,
    "header from numpy": "# width,height\n" + BARE,
    "title": "Survey of shops\n\n" + CLEAN,
    "title from a spreadsheet": "Survey,,\nYear,2027,\n,,\n" + CLEAN,
    "title without a header": "Survey\n" + BARE,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "two header rows": ",Size,\n" + CLEAN,
    "units": CLEAN.replace("height\n", "height\n,m,m\n"),
    "markdown block": f"```csv\n{CLEAN}```\n",
    "total": CLEAN + "Total,1229.25,9878.125\n",
    "empty rows": CLEAN.replace("\nq", "\n\n,,\n  \nq") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "quoted line break": CLEAN.replace("q,", '"q,\n""u""",'),
    "gzip": gzip.compress(CLEAN.encode()),
}


def points_of(table, wanted=None):
    return read_columns(table, select_features(table, wanted).used).to_numpy()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_points(read, form):
    assert np.array_equal(points_of(read(SAME[form])), POINTS)


@given(
    st.lists(st.tuples(*[st.floats(-1e12, 1e12)] * 2), min_size=1, max_size=8),
    st.sampled_from([str, european, lambda text: text.replace(",", "\t")]),
    st.sampled_from(["x,y\n", "Title\n\nX,Y\n"]),
)
def test_floats_are_read_exactly(read, rows, spell, header):
    table = read(spell(header + "".join(f"{x!r},{y!r}\n" for x, y in rows)))
    assert np.array_equal(points_of(table), rows)


def test_a_missing_value_in_the_first_row_keeps_that_row(read):
    points = points_of(read(CLEAN.replace("1.5,-2.25", "NA,")))
    assert np.array_equal(points, [[np.nan, np.nan], *POINTS[1:]], equal_nan=True)


@pytest.mark.parametrize("name", ["Café", "Müller Straße", "Ålesund", "µg/m³ °C €", "Éire", "ação"])
def test_excels_western_text_is_read(read, name):
    with pytest.warns(DataWarning, match="read as cp1252"):
        table = read((CLEAN + BODY * 500 + f"{name},1,2\n").encode("cp1252"))
    assert table.cells.item(-1, 0) == name


def test_another_alphabet_must_be_named(read):
    content = "town,x\nМосква,1\n".encode("cp1251")  # noqa: RUF001
    with pytest.raises(InputError, match="--encoding cp1251"):
        read(content)
    assert read(content, encoding="cp1251").cells.item(0, 0) == "Москва"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("x,y\n\n", "no rows"),
        (CLEAN + "\ns,#DIV/0!,1\n", "line 7: '#DIV/0!' in width is not a number"),
        (CLEAN + "Paris, Texas,1.5,2\n", "line 6 has more cells"),
        (CLEAN + BODY * 100 + "a,b,1.5,2,3\n", "line 406 has more cells"),
        ('a,b\n"1,234",5\n"2,500",7\n', "'1,234' in a may hold a decimal comma or thousands"),
        ("name,town\nAnn,Rome\n", r"no column of measurements: name \(not numbers\), town"),
        ('<?xml version="1.0"?>\n<rows><row x="1"/></rows>', "is XML. Export"),
        ("<rows>\n  <row><x>1</x></row>\n</rows>", "is XML"),
        ("<!DOCTYPE html><table>", "is HTML"),
        (b"SQLite format 3\0\x10", "is an SQLite database"),
        (b"\x89HDF\r\n\x1a\n", "is HDF5"),
        (b"ARROW1\0\0", "is an Arrow or Feather file"),
        (b"PAR1 damaged", "cannot be read"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        points_of(read(content))


RNG = np.random.default_rng(0)
MEASURED = {"mass": RNG.normal(size=60), "span": RNG.normal(size=60)}
SCATTERED = RNG.choice(10**6, 60, replace=False)
FEW = RNG.integers(0, 3, 60)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, SCATTERED) for name in ("id", "Customer ID", "userId", "geonameid", "serial")),
        *((name, FEW) for name in ("label", "Class", "true_label", "cluster", "cultivar")),
        ("Year", FEW + 2007),
        ("month", FEW + 1),
        ("probability", RNG.random(60)),
        ("", np.arange(60)),
        ("entry", RNG.permutation(60) + 1000),
        ("district", [f"{value:03}" for value in FEW]),
    ],
)
def test_ids_and_labels_are_left_out(read, name, values):
    features = select_features(read(pl.DataFrame({name: values, **MEASURED}).write_csv()))
    assert (features.used, list(features.left_out)) == ([1, 2], [0])


@pytest.mark.parametrize("name", ["uric_acid", "years", "year_built"])
def test_measurements_in_whole_numbers_are_kept(read, name):
    table = read(pl.DataFrame({name: FEW, "class_size": SCATTERED, **MEASURED}).write_csv())
    assert select_features(table).used == [0, 1, 2, 3]


@pytest.mark.parametrize("names", [("X", "Y"), ("Latitude", "lng"), ("x (m)", "y (m)")])
def test_named_coordinates_are_used_alone(read, names):
    table = read(f"people,{names[1]},{names[0]}\n9.5,1,2\n8.5,3,4\n")
    assert points_of(table).tolist() == [[2, 1], [4, 3]]
    assert points_of(table, ["PEOPLE "]).tolist() == [[9.5], [8.5]]


def test_a_quoted_cell_may_run_over_several_lines(read):
    note = '"Sizes were\n1 2 3\n4 5 6\n7 8 9"'
    table = read(f'note,"width\nin m",height\n{note},1.5,2\n{note},2.5,3\n')
    assert points_of(table).tolist() == [[1.5, 2], [2.5, 3]]


def test_a_point_in_every_cell_is_a_decimal_point(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b\n20.126;19.868\n1.500;2.250\n")
    assert read_table(path).numbers(1).tolist() == [19.868, 2.25]
    path.write_text("a;b\n20.126;950\n12;2.250\n")
    assert read_table(path).numbers(1).tolist() == [950, 2250]


@pytest.mark.parametrize("cell", ["#DIV/0!", "..", "<LOD", "pending"])
def test_words_in_the_first_row_do_not_become_the_header(tmp_path, cell):
    (path := tmp_path / "t.csv").write_text(CLEAN.replace("\n", f"\no,{cell},{cell}\n", 1), "utf-8")
    with pytest.raises(InputError, match=r"line 2: .* in width is not a number"):
        read_table(path).numbers(1)


@pytest.mark.parametrize(
    ("header", "row"), [("sample,400,450", "a,0.5,0.25"), ("0,1,2,3,4", "7,1,0,0,2")]
)
def test_a_header_of_numbers(tmp_path, header, row):
    (path := tmp_path / "t.csv").write_text("\n".join([header, *[row] * 12]))
    assert read_table(path).names == header.split(",")


def test_a_column_of_lists_holds_no_classes(tmp_path):
    pl.DataFrame({"tags": [[1], [2]]}).write_parquet(path := tmp_path / "t.parquet")
    with pytest.raises(InputError, match="tags is List"):
        read_table(path).classes(0)
