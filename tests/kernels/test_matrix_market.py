import bz2
import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import needs
from benchgrid.kernels.core.model import BadInput, Skipped
from benchgrid.kernels.spmv import market


def text(kind, body):
    return f"%%MatrixMarket matrix {kind}\n" + body.replace("|", "\n") + "\n"


PLAIN = text("coordinate real general", "2 3 2|1 3 1.5|2 1 -20")
KINDS = {
    "empty rows": (text("coordinate real general", "4 2 2|2 1 3|2 2 -3"), [[0, 0], [3, -3], [0, 0], [0, 0]]),
    "zeros and repeats": (text("coordinate integer general", "1 3 3|1 1 0|1 2 2|1 2 3"), [[0, 5, 0]]),
    "pattern": (text("coordinate pattern symmetric", "2 2 2|1 1|2 1"), [[1, 1], [1, 0]]),
    "skew": (text("coordinate real skew-symmetric", "2 2 1|2 1 4"), [[0, -4], [4, 0]]),
    "hermitian": (text("coordinate complex hermitian", "2 2 2|1 1 1 0|2 1 2 3"), [[1, 2 - 3j], [2 + 3j, 0]]),
    "array": (text("array real general", "2 3|1|2|3 4 5|6"), [[1, 3, 5], [2, 4, 6]]),
    "skew array": (text("array real skew-symmetric", "3 3|1|2|3"), [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
    "complex array": (
        text("array complex symmetric", "2 2|1 1|2 2|3 3"),
        [[1 + 1j, 2 + 2j], [2 + 2j, 3 + 3j]],
    ),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="matrix.mtx"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize("backend", ["cpu", "opencl", "torch"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_matrix(measure, saved, kind, backend):
    content, dense = KINDS[kind]
    assert market.read(saved(content)).toarray().tolist() == dense
    report = measure("spmv", "fp32", backend, matrix=saved(content))
    assert (report["rows"], report["cols"], report["nnz"]) == (*np.shape(dense), np.count_nonzero(dense))
    assert report["work"] == (8 if np.iscomplexobj(dense) else 2) * report["nnz"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (PLAIN.replace("\n", "\r\n"), "a.mtx"),
        (PLAIN.upper(), "a b é.MTX"),
        ("\ufeff" + PLAIN, "a.mtx"),
        (PLAIN.rstrip() + " ", "a.mtx"),
        (PLAIN.replace("1.5", "+.15D+01").replace(" ", " \t "), "a.mtx"),
        (PLAIN.encode().replace(b"\n", b"\n\n% Andr\xe9\n"), "a.mtx"),
        (gzip.compress(PLAIN.encode(), mtime=0), "a.mtx.gz"),
        (bz2.compress(PLAIN.encode()), "a.mtx.bz2"),
    ],
    ids=["CRLF", "upper case", "BOM", "no last newline", "Fortran", "comments", "gzip", "bzip2"],
)
def test_files_as_people_save_them(saved, content, name):
    assert market.read(saved(content, name)).toarray().tolist() == [[0, 0, 1.5], [-20, 0, 0]]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "does not begin with"),
        ("<html>Not found</html>", "does not begin with"),
        (PLAIN.replace("real", "quaternion"), "banner says 'quaternion'"),
        (PLAIN.replace("general", "symmetric"), "symmetric, but 2 × 3"),
        (PLAIN.replace("2 3 2", "2 3"), "must give rows, columns, entries"),
        (PLAIN.replace("2 3 2", "2 3 5"), "means 5 entries, but it has 2"),
        (PLAIN.replace("2 3 2", "2 3 1"), "means 1 entries, but it has 2"),
        (PLAIN.replace("real", "complex"), "4 numbers an entry, but it has 3"),
        (PLAIN.replace("1.5", "0,5"), "'0,5'"),
        (PLAIN.replace("1.5", "nan"), "NaN"),
        (PLAIN.replace(" -20", ""), "columns changed"),
        (PLAIN.replace("1 3 1.5", "0 3 1.5"), "entry 1 is in row 0"),
        (PLAIN.replace("2 1 -20", "2 4 -20"), "entry 2 is in column 4"),
        (text("array real symmetric", "2 2|1|2"), "means 3 entries, but it has 2"),
        (text("array real general", "0 0"), "no non-zeros"),
        (text("coordinate real general", "3 3 0"), "no non-zeros"),
    ],
)
def test_broken_files_are_refused_with_their_fault(saved, content, reason):
    with pytest.raises(BadInput, match=reason):
        market.read(saved(content))


def test_a_cut_download_is_one_line_and_exit_1(command, saved):
    done = command("spmv", f"matrix={saved(gzip.compress(PLAIN.encode())[:-12], 'a.gz')}")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "a.gz" in done.stderr


def test_a_header_too_large_for_memory_is_skipped(saved):
    with pytest.raises(Skipped, match="GB of memory"):
        market.read(saved(PLAIN.replace("2 3 2", f"2 3 {10**14}")))


@pytest.mark.parametrize("value", ["1e300", "1e-300"])
def test_values_beyond_a_precision_skip_that_precision(measure, saved, value):
    path = saved(text("coordinate real general", f"1 1 1|1 1 {value}"))
    assert measure("spmv", "fp64", matrix=path).faults == []
    with pytest.raises(Skipped, match="beyond the range of fp32"):
        measure("spmv", "fp32", matrix=path)


def test_one_long_row_among_badly_scaled_ones(measure, tmp_path):
    dense = np.diag(np.logspace(-44, 30, 3000))
    dense[17] = 1
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.coo_array(dense))
    assert measure("spmv", "fp32", matrix=tmp_path / "a.mtx").faults == []


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 1000),
    order=st.integers(2, 7),
    symmetry=st.sampled_from(["general", "symmetric", "skew-symmetric", "hermitian"]),
    form=st.sampled_from([np.asarray, scipy.sparse.coo_array]),
)
def test_what_scipy_writes_is_read_back(tmp_path_factory, seed, order, symmetry, form):
    real, imaginary = np.random.default_rng(seed).integers(-2, 3, (2, order, order)).astype(float)
    real[1, 0] = 9
    both = real + 1j * imaginary
    dense = {
        "general": both[:, :-1],
        "symmetric": real + real.T,
        "skew-symmetric": real - real.T,
        "hermitian": both + both.T.conj(),
    }[symmetry]
    path = tmp_path_factory.getbasetemp() / "written.mtx"
    scipy.io.mmwrite(path, form(dense), symmetry=symmetry)
    assert np.array_equal(market.read(str(path)).toarray(), dense)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("array-real-symmetric", (4, 4, 16)),
        ("skew-integer-explicit-zero", (6, 6, 18)),
        ("uppercase-crlf-freeformat", (5, 5, 8)),
    ],
)
def test_real_files(measure, name, shape):
    report = measure("spmv", "fp32", matrix=needs.shared(f"logs/matrix-market/{name}.mtx"))
    assert (report["rows"], report["cols"], report["nnz"]) == shape


def test_a_size_that_would_be_ignored_is_refused(measure, saved):
    with pytest.raises(BadInput, match="cannot be given with matrix"):
        measure("spmv", matrix=saved(PLAIN), size=5)
