import gzip

import numpy as np
import polars as pl
import pytest

import covey
from covey.methods import approximation
from covey.tables.preparing import ColumnOptions, prepare
from covey.tables.vectors import read_points, read_vectors

RNG = np.random.default_rng(0)
CLASSES = RNG.integers(3, size=240)
X = (RNG.normal(size=(3, 24))[CLASSES] * 4 + RNG.normal(size=(240, 24))).astype(np.float16)
LABELS = covey.cluster(X)


def lists(rows=X):
    return pl.Series("embedding", rows.tolist(), pl.List(pl.Float32))


@pytest.mark.parametrize(
    "rows", [X, X.astype(">f4"), np.asfortranarray(X, float), (X * 5).astype(np.int8)]
)
def test_a_npy_file_is_clustered_as_the_array_is(command, tmp_path, rows):
    np.save(tmp_path / "a.npy", rows)
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a.npy").read_bytes()))
    for name in "a.npy", "a.gz":
        command("cluster", tmp_path / name, "-o", tmp_path / "out.csv")
        found = pl.read_csv(tmp_path / "out.csv")
        assert found.columns == ["cluster", "probability"]
        assert np.array_equal(found["cluster"], covey.cluster(rows))


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_a_npy_file_is_not_copied(tmp_path, kind):
    np.save(path := tmp_path / "a.npy", X.astype(kind))
    rows = read_vectors(read_points(path, None), 0)
    np.load(path, mmap_mode="r+")[0, 0] = 77
    assert (rows.dtype, rows[0, 0]) == (kind, 77)


@pytest.mark.parametrize(
    "kind", [pl.List(pl.Float32), pl.Array(pl.Float64, 24), pl.List(pl.Decimal(20, 12))]
)
def test_a_column_of_lists_is_found_among_others(command, tmp_path, kind):
    frame = pl.DataFrame({"stars": RNG.random(240), "topic": CLASSES, "v": lists().cast(kind)})
    frame.write_parquet(path := tmp_path / "a.parquet")
    command("cluster", path, "--truth", "topic", "-o", tmp_path / "out.parquet")
    command("cluster", path, "--columns", "v", "-o", tmp_path / "out.csv")
    assert pl.read_parquet(tmp_path / "out.parquet").select(frame.columns).equals(frame)
    found = pl.read_csv(tmp_path / "out.csv")
    assert found.columns == ["stars", "topic", "cluster", "probability"]
    assert np.array_equal(found["cluster"], LABELS)


@pytest.mark.parametrize("write", [np.array_str, lambda row: str(row.tolist())])
@pytest.mark.parametrize("other", [RNG.random(240), ["a short text"] * 240])
def test_lists_written_as_text_are_read(command, tmp_path, write, other):
    cells = [write(row) for row in X.astype(float)]
    frame = pl.DataFrame({"other": other, "v": [None, *cells[1:]]})
    frame.write_csv(path := tmp_path / "a.csv")
    command("cluster", path, "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["cluster"].to_list() == [-1, *covey.cluster(X[1:])]
    frame.with_columns(v=pl.Series([*cells[1:], "[0.5 ... 1.5]"])).write_csv(path)
    assert "is not a list of numbers" in command("cluster", path).err


def test_files_of_several_arrays_are_refused(command, tmp_path):
    np.savez(tmp_path / "a.npz", rows=X)
    assert "archive of NumPy arrays" in command("cluster", tmp_path / "a.npz").err
    with (tmp_path / "a.npy").open("wb") as file:
        np.save(file, X)
        np.save(file, X)
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a.npy").read_bytes()))
    for name in "a.npy", "a.gz":
        assert "more than one array" in command("cluster", tmp_path / name).err


def test_empty_cells_are_noise(command, tmp_path):
    cells = X.tolist()
    cells[:3] = None, [], [None] * 24
    pl.DataFrame({"v": cells}).write_parquet(tmp_path / "a.parquet")
    command("cluster", tmp_path / "a.parquet", "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["cluster"].to_list() == [-1] * 3 + [
        *covey.cluster(X[3:])
    ]


def test_an_approximate_model_is_saved_and_predicts(command, tmp_path, monkeypatch):
    monkeypatch.setattr(approximation, "MOST_EXACT_ROWS", 100)
    np.save(tmp_path / "a.npy", X)
    pl.DataFrame([lists()]).write_parquet(tmp_path / "new.parquet")
    model, out = tmp_path / "model", tmp_path / "out.csv"
    options = "--method", "kdvr", "--metric", "cosine", "--approximate", "--save", model
    command("cluster", tmp_path / "a.npy", *options, "-o", out)
    assert covey.load(model).label_index_.data.is_approximate
    command("predict", model, tmp_path / "new.parquet", "-o", out)
    assert np.array_equal(pl.read_csv(out)["cluster"], LABELS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (X[0], r"shape \(24,\)"),
        (X[:0], "no rows"),
        (X.astype(str), "must hold numbers"),
        (X.astype(object), "holds no numbers"),
        (pl.DataFrame({"a": lists(), "b": lists()}), "several columns of lists: a, b"),
        (pl.DataFrame({"a": [[1.0, 2.0], [1.0], [3.0, 4.0]]}), "row 2.*does not hold 2 numbers"),
    ],
)
def test_a_fault_is_named(tmp_path, content, cause):
    with (path := tmp_path / "rows").open("wb") as file:
        np.save(file, content) if isinstance(content, np.ndarray) else content.write_parquet(file)
    with pytest.raises(covey.InputError, match=cause):
        prepare(read_points(path, None), "hdbscan", {}, ColumnOptions())
