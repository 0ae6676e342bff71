import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ampsweep import StudyError, predict
from ampsweep.core.identity import identity
from ampsweep.readers.arrays import read_matrix, read_vector
from ampsweep.readers.layout import Layout
from ampsweep.schema.resolve import resolve

F = np.array([[0.5, -1.25, 0.0], [0.0, 2.5, 1234.5], [1.5, 0.0, -3.75], [2.25, -0.5, 0.0]])
CSV = "0.5,-1.25,0\n0,2.5,1234.5\n1.5,0,-3.75\n2.25,-0.5,0\n"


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
        ("1.5,2\n3\n", "line 2, column 2: the value is missing"),
        ("1.5,2\n3,4\n5,6,7\n", "line 3 has 3 values"),
        ("male,1.5\nmale,2.5\n", "replace its words by numbers"),
        ('"a\nb",c\n1.5,2\n', "several lines"),
        ("1.5,,2\n3,4,5\n", "line 1, column 2: the value is missing"),
        ("NA,2.5\n3,4\n", "'NA' is not a number"),
        ("#N/A,2.5\n3,4\n", "'#N/A' is not a number"),
        ("about 0.5\n1.5\n2.5\n", "'about' is not a number"),
        ('y\n""\n1.5\n2.5\n', "line 2, column 1: the value is missing. If this line is a heading"),
        ("a,b,c\n1.5,2,\n3,4,\n", "line 3 has no value under 'c'"),
        ("1.5,2\n3,nan\n", r"entry \(2, 2\)"),
        ("1,234;2\n3;4\n", "decimals or thousands"),
        ("1.234,5;2\n3;4\n", "decimals or thousands"),
        ("id,a\n1,0.5\n2,0.25\n3,0.75\n", "could be an index"),
        ("0,1,2\n1,0,1\n1,1,0\n", "could be a heading"),
        ("p,1.5,2\nq,3,4\nTotal,4.5,6\n", "summary"),
        ("1\0.\0005\0", "is not a number"),
        ("\ufffd\ufffd1\0.\0005\0\n\0002\0", "UTF-8"),
    ],
)
def test_doubtful_text_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "F.csv").write_text(text)
    with pytest.raises(StudyError, match=f"F.csv.*{cause}"):
        read_matrix(tmp_path / "F.csv")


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
    np.testing.assert_array_equal(read_matrix(path, layout=Layout(header_lines=0, index_columns=0)), matrix)


RNG = np.random.default_rng(0)
REALS, GENOTYPES = RNG.standard_normal((40, 10)), RNG.integers(3, size=(40, 10))
IDS = np.delete(np.arange(1, 42), 7)


def as_advised(path, read, answer):
    """Read a file that is refused, with the keys that the refusals name for `answer`."""
    keys = {}
    with pytest.raises(StudyError, match=r"line \d+.* could be"):
        read(path)
    for _ in range(3):
        try:
            return read(path, layout=Layout(**keys))
        except StudyError as error:
            name, value = re.search(rf"`(\w+): (\d+)` if it is {answer}", str(error)).groups()
            keys[name] = int(value)


@pytest.mark.parametrize("matrix", [REALS, GENOTYPES], ids=["reals", "genotypes"])
@pytest.mark.parametrize("columns", [None, list("abcdefghij")])
def test_the_indices_that_pandas_adds_at_each_saving_are_left_out(tmp_path, matrix, columns):
    path, frame = tmp_path / "F.csv", pd.DataFrame(matrix, RNG.integers(9, size=40), columns)
    for index in (True, True, True, False):
        frame.to_csv(path, index=index)
        np.testing.assert_array_equal(read_matrix(path), matrix)
        frame = pd.read_csv(path)


LABELLED = {
    "id with a gap": lambda frame: frame.set_axis(IDS).rename_axis("id").to_csv(),
    "repeated id": lambda frame: frame.set_axis(IDS // 2).rename_axis("PatientID").to_csv(),
    "shuffled": lambda frame: frame.set_axis(IDS * 5 % 43).rename_axis("mouse").to_csv(),
    "no heading": lambda frame: frame.set_axis(IDS).to_csv(header=False),
    "times": lambda frame: frame.set_axis(np.arange(40) / 10).rename_axis("t").to_csv(),
    "uneven times": lambda frame: frame.set_axis(np.sqrt(IDS + 0.5)).rename_axis("time (s)").to_csv(),
    "reset index": lambda frame: frame.set_axis(IDS).reset_index().to_csv(),
    "two levels": lambda frame: frame.set_index([IDS // 4, IDS % 4]).to_csv(),
    "years": lambda frame: frame.set_axis(range(2001, 2011), axis=1).to_csv(index=False),
    "picked columns": lambda frame: frame.set_axis(IDS[:10] * 5 % 43, axis=1).to_csv(index=False),
    "wavelengths": lambda frame: frame.set_axis(np.geomspace(900, 400, 10), axis=1).to_csv(index=False),
    "years and names": lambda frame: (
        frame.set_axis(range(2001, 2011), axis=1).rename("g{}".format).rename_axis("gene").to_csv()
    ),
    "years and ids": lambda frame: "0" + frame.set_axis(range(2001, 2011), axis=1).set_axis(IDS).to_csv(),
}


@pytest.mark.parametrize("matrix", [REALS, GENOTYPES], ids=["reals", "genotypes"])
@pytest.mark.parametrize("labels", LABELLED)
def test_labels_that_could_be_data_are_refused_and_the_advice_works(tmp_path, matrix, labels):
    path = tmp_path / "F.csv"
    path.write_text("# exported\n\n" + LABELLED[labels](pd.DataFrame(matrix, columns=list("abcdefghij"))))
    np.testing.assert_array_equal(as_advised(path, read_matrix, "an? "), matrix)


@pytest.mark.parametrize("index", [True, False])
def test_the_second_level_of_a_heading_is_not_a_row(tmp_path, index):
    columns = pd.MultiIndex.from_product([["x", "y"], [1, 2, 3]])
    pd.DataFrame(REALS[:, :6], columns=columns).to_csv(tmp_path / "F.csv", index=index)
    np.testing.assert_array_equal(as_advised(tmp_path / "F.csv", read_matrix, "a heading"), REALS[:, :6])


@pytest.mark.parametrize("name", ["id", ""])
def test_an_id_to_the_right_of_the_data_is_not_read_as_data(tmp_path, name):
    pd.DataFrame(REALS, columns=list("abcdefghij")).assign(**{name: IDS}).to_csv(tmp_path / "F.csv")
    with pytest.raises(StudyError, match=rf"column 12 \('{name}'\).*`index_columns: 1` if it is data"):
        read_matrix(tmp_path / "F.csv")
    assert read_matrix(tmp_path / "F.csv", layout=Layout(index_columns=1)).shape == (40, 11)


def test_data_that_could_be_labels_are_kept_when_the_user_says_so(tmp_path):
    matrix = np.add.outer(np.arange(5), np.arange(4))
    np.savetxt(tmp_path / "F.csv", matrix, "%d", header="a Hankel matrix")
    np.testing.assert_array_equal(as_advised(tmp_path / "F.csv", read_matrix, "data"), matrix)


@pytest.mark.parametrize(("values", "name"), [([0.5, 1.0, -2.0], None), ([0.5, 1.0], 3), ([-1, 0, 1], None)])
def test_the_heading_of_a_series_is_not_a_value(tmp_path, values, name):
    path = tmp_path / "v.csv"
    pd.Series(values, name=name).to_csv(path, index=False)
    assert as_advised(path, read_vector, "a heading").tolist() == values
    assert read_vector(path, size=len(values) + 1).tolist() == [name or 0, *values]


@pytest.mark.parametrize(
    "matrix",
    [
        GENOTYPES,
        np.sign(REALS),
        np.eye(12),
        REALS.round(1),
        REALS[REALS[:, 0].argsort()],
        np.c_[np.ones(40), REALS],
        np.c_[RNG.integers(20, 60, 40), REALS],
        RNG.integers(256, size=(40, 10)),
        0.9 ** abs(np.subtract.outer(range(12), range(12))),
    ],
)
@pytest.mark.parametrize("header", ["", "a heading"])
def test_ordinary_matrices_need_no_keys(tmp_path, matrix, header):
    np.savetxt(tmp_path / "F.csv", matrix, "%.17g", ",", header=header, comments="")
    np.testing.assert_array_equal(read_matrix(tmp_path / "F.csv"), matrix)


def test_a_layout_that_cannot_apply_is_refused(tmp_path):
    np.save(tmp_path / "F.npy", F)
    (tmp_path / "F.csv").write_text(CSV)
    with pytest.raises(StudyError, match="only text"):
        read_matrix(tmp_path / "F.npy", layout=Layout(index_columns=1))
    for layout in (Layout(index_columns=3), Layout(header_lines=4)):
        with pytest.raises(StudyError, match="no numbers"):
            read_matrix(tmp_path / "F.csv", layout=layout)


def test_a_study_says_which_is_meant(tmp_path):
    path, clean = tmp_path / "F.csv", tmp_path / "F.npy"
    np.save(clean, REALS)
    pd.DataFrame(REALS, IDS).to_csv(path, header=False)
    keys = {"ensemble": "file", "prior": "gaussian", "noise": 0.1, "alpha": 2}
    with pytest.raises(StudyError, match="`index_columns: 1` if it is an index"):
        predict(matrix=str(path), **keys)
    theory = predict(matrix=str(path), index_columns=[0, 1], **keys).mse
    assert theory[0] != theory[1] == predict(matrix=str(clean), **keys).mse

    pd.Series([-1.0, 1.0]).to_csv(path, index=False)
    keys = {"model": "ising", "N": 8, "beta": 0.5, "h": 0.5}
    listed = keys | {"ensemble": "spectrum", "eigenvalues": str(path)}
    with pytest.raises(StudyError, match="`header_lines: 1` if it is a heading"):
        predict(**listed)
    assert predict(header_lines=1, **listed).chi == pytest.approx(predict(ensemble="rom", **keys).chi.item())
    assert len({identity(resolve(listed | {"header_lines": n}).model({})) for n in (0, 1)}) == 2


def test_the_messages_about_a_layers_file_name_the_layers_keys(tmp_path):
    pd.DataFrame(REALS, IDS).to_csv(tmp_path / "W.csv", header=False)
    keys = {"model": "multilayer", "rho": 0.3, "alpha": 1, "N": 40, "layer1_ratio": 4}
    keys |= {"layer1_ensemble": "file", "layer1_matrix": str(tmp_path / "W.csv")}
    with pytest.raises(StudyError, match="`layer1_index_columns: 1` if it is an index"):
        resolve(keys)
    resolve(keys | {"layer1_index_columns": 1})
    with pytest.raises(StudyError, match="`layer1_ratio` ask for a W of 40 × 20"):
        resolve(keys | {"layer1_index_columns": 1, "layer1_ratio": 2})
