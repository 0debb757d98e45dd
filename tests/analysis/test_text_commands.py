"""``solisom analyze --text`` and ``solisom apply`` on files of texts."""

import gzip

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from analysis.command_helpers import read_csv_as_text, run_command
from solisom._utils.files import PROJECT
from solisom.tables import read_table

SUBJECTS = {
    "food": ["bread", "cheese", "soup", "salad", "oven", "recipe", "crème", "butter"],
    "sport": ["goal", "match", "team", "coach", "league", "score", "pitch", "referee"],
    "space": ["orbit", "rocket", "planet", "comet", "launch", "moon", "star", "probe"],
}
OUTLIER_TEXT = "<script>alert('tax')</script> $x_1$ mortgage"


def make_notes(row_count, seed=0):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(list(SUBJECTS), row_count)
    texts = ['The {}, "{}" ; {} and {}|{}'.format(*rng.choice(SUBJECTS[kind], 5)) for kind in kinds]
    return pd.DataFrame({"Note": texts, "kind": kinds})


@pytest.fixture(scope="module")
def analysis_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("text")
    table = make_notes(240)
    special_rows = pd.DataFrame({"Note": [OUTLIER_TEXT, " ", "=1+1 soup\nbread"], "kind": "food"})
    pd.concat([table, special_rows]).to_csv(directory / "notes.csv", index=False)
    run_command(
        "analyze", directory / "notes.csv", "--text", "note", "--label", "kind", "--out", directory
    )
    return directory


def test_clusters_match_the_subjects_and_topics_use_their_words(analysis_directory):
    rows = read_csv_as_text(analysis_directory / "rows.csv")[:240]
    assert adjusted_rand_score(rows.kind, rows.cluster) == 1
    assert all(set(row.topic.split()) <= set(SUBJECTS[row.kind]) for row in rows.itertuples())


def test_outlier_is_flagged_and_empty_text_gets_no_result(analysis_directory):
    outlier, empty, formula = read_csv_as_text(analysis_directory / "rows.csv")[240:].itertuples()
    assert (outlier.cluster, outlier.unusual) == ("", "True")
    assert float(outlier.novelty) == pytest.approx(2**0.5, abs=1e-5)
    assert (empty.cluster, empty.novelty, empty.unusual) == ("", "", "")
    assert formula.Note.startswith("'=")


def test_report_escapes_quoted_texts(analysis_directory):
    report = (analysis_directory / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert" in report
    assert "<script>alert" not in report


def test_apply_reproduces_training_results_and_accepts_another_column(analysis_directory):
    model_path = analysis_directory / "model.npz"
    output_path = analysis_directory / "again.csv"
    run_command("apply", model_path, analysis_directory / "notes.csv", "--out", output_path)
    assert output_path.read_bytes() == (analysis_directory / "rows.csv").read_bytes()
    (analysis_directory / "new.txt").write_text("body\nrocket, comet, moon\nzebra\n")
    assert "no column 'Note'" in run_command(
        "apply",
        model_path,
        analysis_directory / "new.txt",
        "--out",
        output_path,
        expect_failure=True,
    )
    run_command(
        "apply", model_path, analysis_directory / "new.txt", "--text", "body", "--out", output_path
    )
    assert set(read_csv_as_text(output_path).topic[0].split()) <= set(SUBJECTS["space"])
    assert read_csv_as_text(output_path).unusual[1] == "True"


@pytest.mark.parametrize(
    "name", ["a.csv", "semicolons.csv", "a.tsv", "a.csv.gz", "a.xlsx", "a.parquet"]
)
@pytest.mark.parametrize("columns", [["Note"], ["kind", "Note"]])
def test_every_file_format_preserves_the_texts(name, columns, tmp_path):
    table = make_notes(30)[columns]
    path = tmp_path / name
    table.loc[3, "Note"] = "long " * (6000 if "xlsx" in name else 60_000) + "end"
    if path.suffix in (".xlsx", ".parquet"):
        (table.to_excel if path.suffix == ".xlsx" else table.to_parquet)(path, index=False)
    else:
        table.to_csv(path, index=False, sep={"semicolons.csv": ";", "a.tsv": "\t"}.get(name, ","))
    assert read_table(path, text="Note").texts.tolist() == table.Note.tolist()


def test_truncated_gzip_error_names_the_file(tmp_path):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(make_notes(99).to_csv().encode())[:-30])
    with pytest.raises(ValueError, match=r"a\.csv\.gz: This is not a readable"):
        read_table(path, text="Note")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--text", "Notes"], "no column 'Notes'"),
        (["--text", "Note", "--columns", "kind"], "not by both"),
        (["--text", "Note", "--clusters", 999], "number of clusters"),
        (["--text", "Note", "--max-neurons", 9], "does not apply"),
        ([], "--text"),
    ],
)
def test_invalid_options_name_the_cause_and_write_nothing(
    analysis_directory, options, message, tmp_path
):
    output_path = tmp_path / "out"
    assert message in run_command(
        "analyze",
        analysis_directory / "notes.csv",
        *options,
        "--out",
        output_path,
        expect_failure=True,
    )
    assert not output_path.exists()


def test_hindi_topics_consist_of_whole_words(tmp_path):
    path = PROJECT / "tests" / "faults" / "combining-marks.csv"
    run_command("analyze", path, "--text", "text", "--clusters", 3, "--out", tmp_path)
    rows = read_csv_as_text(tmp_path / "rows.csv")
    assert rows.cluster.nunique() == 3
    for topic, group in rows.groupby("topic"):
        assert len(topic.split()) == 5
        assert set(topic.split()) <= set(" ".join(group.text).split())
