import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from ampsweep.core.errors import StudyError
from ampsweep.readers.arrays import read_matrix, read_vector

F = np.array([[0.5, -1.25, 0.0], [0.0, 2.5, 1234.5], [1.5, 0.0, -3.75], [2.25, -0.5, 0.0]])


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
