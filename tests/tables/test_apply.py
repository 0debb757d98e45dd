"""``apply`` reads a file as the training file was read, and scores every column of that file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from solisom import load, save
from solisom.analysis.apply import apply_model
from solisom.table_model import TableModel
from solisom.tables import read_table
from solisom.tables.expected_values import find_expected_values
from solisom.tables.new_files import read_new_table
from solisom.tables.reading import ReadOptions

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"


def write_file(directory, name, content):
    if isinstance(content, Path):
        return content
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def train_model(directory, content, **options):
    table = read_table(write_file(directory, "train.csv", content), **options)
    model = TableModel(source=table.source, max_neurons=9, random_state=0).fit(table.variables)
    save(model, directory / "model.npz")
    return model, table


def score_file(directory, content):
    output = directory / "scored.csv"
    apply_model(directory / "model.npz", write_file(directory, "new.csv", content), output)
    return pd.read_csv(output)


def read_after_training(directory, training_content, new_content, **options):
    """Return the table of the new file, as ``apply`` reads it."""
    training = read_table(write_file(directory, "train.csv", training_content), **options)
    path = write_file(directory, "new.csv", new_content)
    columns = training.feature_names
    return read_new_table(path, training.source, ReadOptions(), required_columns=columns)[0]


def build_csv(**columns):
    values = np.random.default_rng(0).normal(50, 5, (60, 2)).round(1)
    return pd.DataFrame(values, columns=["a", "b"]).assign(**columns).to_csv(index=False)


def test_new_value_in_a_constant_column_is_unusual(tmp_path):
    model, _ = train_model(tmp_path, FIXTURE_DIRECTORY / "constant-train.csv")
    scored = score_file(tmp_path, FIXTURE_DIRECTORY / "constant-new.csv")
    assert model.columns_ == ["load", "heat"]
    assert scored["unusual"].tolist() == scored["stands_out"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("training_values", "expected_value", "unexpected_value"),
    [(["0.001"], "0.0010", "0.002"), (["OK"], "ok", "FAIL"), (["0", "1"], "1.0", "950")],
)
def test_untrained_columns_are_scored(tmp_path, training_values, expected_value, unexpected_value):
    train_model(tmp_path, build_csv(c=np.resize(training_values, 60)))
    scored = score_file(
        tmp_path, f"a,b,C\n50,50,{expected_value}\n50,50,{unexpected_value}\n50,50,\n"
    )
    assert scored["unusual"].tolist() == [False, True, False]


def test_new_file_may_lack_a_constant_column(tmp_path, capsys):
    train_model(tmp_path, FIXTURE_DIRECTORY / "constant-train.csv")
    assert score_file(tmp_path, "load,heat\n50,50\n")["unusual"].tolist() == [False]
    assert "not scored: level" in capsys.readouterr().out


def test_rare_value_in_a_nearly_constant_column_is_the_most_unusual(tmp_path):
    train_model(tmp_path, FIXTURE_DIRECTORY / "nearly-constant.csv")
    scored = score_file(tmp_path, FIXTURE_DIRECTORY / "nearly-constant.csv")
    most_novel = scored.loc[scored["novelty"].idxmax()]
    assert most_novel["dose"] == 5000 and most_novel["unusual"] and most_novel["stands_out"]


def test_rare_values_of_a_sparse_table_are_expected():
    expected = find_expected_values(pd.DataFrame(np.eye(40)))
    assert list(expected.values()) == [[0, 1]] * 40


def test_model_without_expected_values_scores_as_before(tmp_path):
    model, _ = train_model(tmp_path, FIXTURE_DIRECTORY / "constant-train.csv")
    del model.expected_values_, model.unexpected_penalty_, model.source["format"]
    save(model, tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").expected_values_ == {}
    assert score_file(tmp_path, FIXTURE_DIRECTORY / "constant-new.csv")["novelty"].nunique() == 1


def test_model_keeps_the_decimal_mark(tmp_path):
    model, table = train_model(tmp_path, FIXTURE_DIRECTORY / "thousands.tsv", decimal=",")
    scored = score_file(tmp_path, FIXTURE_DIRECTORY / "thousands.tsv")
    assert table.data[0, 0] == 28981
    np.testing.assert_allclose(
        scored["novelty"], model.annotate(table.variables)["novelty"], atol=1e-6
    )


YEAR_HEADER_CSV = "name,2019,2020\nA,1,2\nB,3,5\n"
TOTALS_CSV = "n,x\nA,1\nB,5\nC,3\nTotal,9\n"
THOUSANDS_TSV = "x\ty\n1.234\t2\n5.678\t9\n"
CYRILLIC_CSV = "вес,y\n1.5,2\n3,9\n"


@pytest.mark.parametrize(
    ("training", "options", "new", "expected"),
    [
        ("x\ty\n1.234,5\t2\n5.678\t9\n", {}, THOUSANDS_TSV, [1234, 5678]),
        (THOUSANDS_TSV, {"decimal": ","}, "x\ty\n1.234\t2.5\n", [1.234]),
        (THOUSANDS_TSV, {"decimal": ","}, "x,y\n1234,2\n", [1234]),
        ("x,y\n1.5,2\n3,9\n", {}, "x;y\n1,5;2\n", [1.5]),
        ("x:y\n1.5:2\n3:9\n", {"sep": ":"}, "y:x\n2:7\n", [7]),
        ("x:y\n1.5:2\n3:9\n", {"sep": ":"}, "x,y\n7,2\n", [7]),
        ("x\n1,5\n2,25\n", {"sep": "tab"}, "x\n3,5\n", [3.5]),
        (
            CYRILLIC_CSV.encode("cp1251"),
            {"encoding": "cp1251"},
            CYRILLIC_CSV.encode("cp1251"),
            [1.5, 3],
        ),
        (CYRILLIC_CSV.encode("cp1251"), {"encoding": "cp1251"}, CYRILLIC_CSV, [1.5, 3]),
        (TOTALS_CSV.encode("utf-16-le"), {"encoding": "utf-16-le", "skip": [5]}, None, [1, 5, 3]),
        (YEAR_HEADER_CSV, {"header": 1}, YEAR_HEADER_CSV, [1, 3]),
        (f"Title\n\n{YEAR_HEADER_CSV}", {"header": 3}, YEAR_HEADER_CSV, [1, 3]),
        ("400,410,420\n1,9,2\n3,5,4\n", {"header": 0}, None, [400, 1, 3]),
        (TOTALS_CSV, {"skip": [5]}, TOTALS_CSV.replace("Total,9", "D,2"), [1, 5, 3, 2]),
        ("x,y\nm,2\n1,9\n3,5\n", {"skip": [2]}, "x,y\nm,2\n7,1\n", [7]),
    ],
)
def test_training_options_apply_where_compatible(tmp_path, training, options, new, expected):
    table = read_after_training(tmp_path, training, new or training, **options)
    assert table.data[:, 0].tolist() == expected


def test_ambiguous_number_in_another_format_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="--decimal"):
        read_after_training(tmp_path, THOUSANDS_TSV, "x,y\n1.234,2\n", decimal=",")


def test_model_keeps_the_sheet(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"x": [1.5, 7]}).to_excel(writer, sheet_name="first", index=False)
        pd.DataFrame({"x": [2.5, 9]}).to_excel(writer, sheet_name="second", index=False)
    assert read_after_training(tmp_path, path, path, sheet="second").data[0, 0] == 2.5


@pytest.mark.parametrize(("training", "new"), [("train", "new"), ("new", "train")])
def test_percent_and_plain_numbers_do_not_match(tmp_path, training, new):
    paths = [FIXTURE_DIRECTORY / f"percent-{name}.csv" for name in (training, new)]
    with pytest.raises(ValueError, match=r"Column 'rate' is in .* but the model's was in"):
        read_after_training(tmp_path, *paths)


def test_empty_column_matches_any_unit(tmp_path):
    table = read_after_training(
        tmp_path, FIXTURE_DIRECTORY / "percent-train.csv", "rate,size\n,50.5\n"
    )
    np.testing.assert_array_equal(table.data, [[np.nan, 50.5]])


def test_mismatched_categories_are_rejected_and_one_new_level_is_scored(tmp_path, capsys):
    train_model(tmp_path, FIXTURE_DIRECTORY / "answers-train.csv")
    answers = pd.read_csv(FIXTURE_DIRECTORY / "answers-train.csv")
    recoded = pd.read_csv(FIXTURE_DIRECTORY / "answers-new.csv")
    for frame in recoded, recoded[:1], answers.assign(q3=recoded["q3"]):
        with pytest.raises(ValueError, match="categories that the model does not know"):
            score_file(tmp_path, frame.to_csv(index=False))
    assert not (tmp_path / "scored.csv").exists()
    answers.loc[0, "q3"] = "maybe"
    assert score_file(tmp_path, answers.to_csv(index=False))["novelty"].notna().all()
    assert "training file lacked: 1 in q3" in capsys.readouterr().out


def test_na_stays_a_category_in_a_file_without_other_codes(tmp_path):
    rows = "region,sign\n" + "NA,-\nEU,+\nAPAC,+\nNA,+\n" * 5
    model, table = train_model(tmp_path, rows)
    scored = score_file(tmp_path, "region,sign\nNA,-\n")
    assert scored["cluster"][0] == model.predict(table.variables)[0]
