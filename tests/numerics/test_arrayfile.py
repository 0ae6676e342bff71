import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import io, sparse

from ampsweep.core.errors import StudyError
from ampsweep.numerics.arrayfile import read_matrix, read_vector

F = np.array([[0.5, -1.25, 0.0], [0.0, 2.5, 1234.5], [1.5, 0.0, -3.75], [2.25, -0.5, 0.0]])
CSV = "0.5,-1.25,0\n0,2.5,1234.5\n1.5,0,-3.75\n2.25,-0.5,0\n"


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


WRITERS = {
    "a.npy": lambda path: np.save(path, np.asfortranarray(F, ">f4")),
    "a.npz": lambda path: np.savez(path, F=F, y=F[:, 0], rho=0.1),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csc_matrix(F)),
    "a.mat": lambda path: io.savemat(path, {"F": F, "y": F[:, 0], "note": "text"}),
    "sparse.mat": lambda path: io.savemat(path, {"F": sparse.csc_array(F)}),
    "sparse.mtx": lambda path: io.mmwrite(path, sparse.coo_array(F)),
    "savetxt.txt": lambda path: np.savetxt(path, F, header="a b c"),
    "pandas.csv": lambda path: pd.DataFrame(F).to_csv(path),
    "no_index.csv": lambda path: pd.DataFrame(F).to_csv(path, index=False),
    "named.csv": lambda path: pd.DataFrame(F, list("pqrs"), list("abc")).to_csv(path, index_label="gene"),
    "german.csv": lambda path: pd.DataFrame(F).to_csv(path, sep=";", decimal=","),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_matrix(tmp_path, name):
    WRITERS[name](tmp_path / name)
    matrix = read_matrix(tmp_path / name)
    assert sparse.issparse(matrix) == name.startswith("sparse")
    assert matrix.dtype == np.float64
    np.testing.assert_array_equal(dense(matrix), F)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t"),
        CSV.replace(",", "   ").replace("-", "\N{MINUS SIGN}"),
        CSV.replace("\n", ",\n") + ",,,\n\n",
        "# exported\nRun 2.1,,\n,,\na,b,c\n" + CSV.replace(",", ", "),
        '"","V1","V2","V3"\n' + "".join(f'"{i}",{row}\n' for i, row in enumerate(CSV.split(), 1)),
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "F.csv").write_bytes(text.encode())
    np.testing.assert_array_equal(read_matrix(tmp_path / "F.csv"), F)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no numbers"),
        ("a,b\n", "no numbers"),
        ("1.5,2\n3\n", "line 2 has 1 values"),
        ("1.5,,2\n3,4,5\n", "line 1, column 2: the value is missing"),
        ("NA,2.5\n3,4\n", "'NA' is not a number"),
        ("#N/A,2.5\n3,4\n", "'#N/A' is not a number"),
        ("about 0.5\n1.5\n2.5\n", "'about' is not a number"),
        ('y\n""\n1.5\n2.5\n', "line 2, column 1: the value is missing. If this line is no data"),
        ("a,b,c\n1.5,2,\n3,4,\n", "line 3 has no value under 'c'"),
        ("1.5,2\n3,nan\n", r"entry \(2, 2\)"),
        ("1,234;2\n3;4\n", "decimals or thousands"),
        ("1.234,5;2\n3;4\n", "decimals or thousands"),
        ("id,a\n1,0.5\n2,0.25\n3,0.75\n", "numbers the rows"),
        ("0,1,2\n1,0,1\n1,1,0\n", "numbers the columns"),
        ("p,1.5,2\nq,3,4\nTotal,4.5,6\n", "summary"),
        ("1\0,\0002\0", "UTF-16"),
    ],
)
def test_doubtful_text_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "F.csv").write_text(text)
    with pytest.raises(StudyError, match=f"F.csv.*{cause}"):
        read_matrix(tmp_path / "F.csv")


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.npy", lambda path: np.save(path, np.array([{}], object)), "[Pp]ickle"),
        ("a.npy", lambda path: np.save(path, F + 1j), "real numbers"),
        ("a.npy", lambda path: np.save(path, F[0]), "two dimensions"),
        ("a.npz", lambda path: np.savez(path, A=F, B=F), r"exactly one matrix.*A \(4, 3\), B"),
        ("a.npz", lambda path: sparse.save_npz(path, sparse.csr_array([[0, np.inf]])), r"entry \(1, 2\)"),
        ("a.mat", lambda path: path.write_bytes(b"MATLAB 7.3".ljust(124) + b"\0\2IM"), "-v7"),
        ("a.mat", lambda path: path.write_bytes(b"no"), "cannot be read"),
        ("a.xlsx", lambda path: path.touch(), "save the array as"),
        ("a.csv", lambda path: None, "no file"),
    ],
)
def test_unusable_files_are_refused_with_their_cause(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(StudyError, match=cause):
        read_matrix(tmp_path / name)


def test_a_vector_is_one_row_one_column_or_a_part_of_an_archive(tmp_path):
    y = F[:, 0]
    np.savetxt(tmp_path / "row.csv", y[None], delimiter=",")
    pd.Series(y).to_csv(tmp_path / "series.csv")
    pd.Series(y, name="y").to_csv(tmp_path / "column.csv", index=False)
    io.savemat(tmp_path / "both.mat", {"F": F, "y": y, "N": 3})
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_vector(path), y)
    np.savez(tmp_path / "two.npz", x=F[0], y=y)
    np.testing.assert_array_equal(read_vector(tmp_path / "two.npz", "y"), y)
    (tmp_path / "commas.txt").write_text("0,5\n1,25\n")
    with pytest.raises(StudyError, match="decimal commas"):
        read_vector(tmp_path / "commas.txt")


@pytest.mark.parametrize(
    "head", ['Run 2.1\n""\ny\n', "Eigenvalues of run 2\n", "Sorted values, J = 5, second try\n\n", "y (mV)\n"]
)
def test_a_title_above_one_column(tmp_path, head):
    (tmp_path / "y.csv").write_text(head + "0.5\n-1.25\n2\n")
    assert read_vector(tmp_path / "y.csv").tolist() == [0.5, -1.25, 2]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e300, 1e300)),
    st.sampled_from(",;\t "),
)
def test_text_round_trips(tmp_path_factory, matrix, separator):
    path = tmp_path_factory.mktemp("text") / "F.txt"
    np.savetxt(path, matrix, delimiter=separator)
    np.testing.assert_array_equal(read_matrix(path), matrix)
