"""``TextModel``: tokenization, TF-IDF weights and clustering."""

import unicodedata

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from analysis.command_helpers import extract_code_blocks
from solisom import datasets, load, save
from solisom.text_model import TextModel


@pytest.mark.parametrize("texts", [["one", "two", "six", "ten", "red"], ["the"] * 9, [""] * 9, []])
def test_texts_without_shared_words_are_rejected(texts):
    with pytest.raises(ValueError, match="must share a word"):
        TextModel().fit(texts)


def test_weights_match_scikit_learn_and_unknown_words_raise_novelty(tmp_path):
    texts = datasets.corpus("snips").text[:500]
    save(TextModel(random_state=0).fit(texts), tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    reference = TfidfVectorizer(sublinear_tf=True).fit(texts)
    assert model.vocabulary_.tolist() == reference.get_feature_names_out().tolist()
    assert normalize(model.weights(texts))[:, :-1].toarray() == pytest.approx(
        reference.transform(texts).toarray()
    )
    novelty = model.annotate(["play music", "play music xqz", "play music xqz zzv"]).novelty
    assert novelty.is_monotonic_increasing
    assert novelty.is_unique


@pytest.mark.parametrize(
    "text",
    [
        "বাংলা ভাষা শিক্ষা",
        "தமிழ் மொழி புத்தகம்",
        "مَدْرَسَة كِتَاب",
        "שָׁלוֹם צה״ל",
        "می\u200cروم کتاب\u200cها",
        "ශ්\u200dරී ලංකාව",
        "ẹ̀kọ́ ọ̀rọ̀",
        "İstanbul kitap",
        "\U0001e900\U0001e944\U0001e923 \U0001e924\U0001e922",
    ],
    ids=[
        "Bengali",
        "Tamil",
        "Arabic",
        "Hebrew",
        "Persian",
        "Sinhala",
        "Yoruba",
        "Turkish",
        "Adlam",
    ],
)
def test_words_keep_their_combining_marks_and_joiners(text):
    texts = [f"({text}), number{i % 3}। ❤\ufe0f\ufe0f" for i in range(9)]
    vocabulary = set(TextModel(random_state=0).fit(texts).vocabulary_)
    expected = set(unicodedata.normalize("NFC", text).lower().split())
    assert vocabulary - {"the", "number0", "number1", "number2"} == expected


def test_a_stored_model_keeps_its_tokenization(tmp_path):
    # A model file without keeps_marks_ has the fragments that remain between the marks.
    model = TextModel(random_state=0).fit([f"मत कमल number{i % 3}" for i in range(9)])
    save(model, tmp_path / "whole.npz")
    del model.keeps_marks_
    save(model, tmp_path / "split.npz")
    for name, expected in [("whole", []), ("split", ["कमल"])]:
        stored = load(tmp_path / f"{name}.npz")
        is_present = stored.weights(["कमला"]).toarray()[0, :-1] > 0
        assert stored.vocabulary_[is_present].tolist() == expected


def test_examples_of_the_soli_guide_run():
    namespace = {}
    for code in extract_code_blocks("soli_guide", "python"):
        exec(code, namespace)
    plt.close("all")
    assert adjusted_rand_score(datasets.corpus("snips").label, namespace["topics"]) > 0.4


@pytest.mark.parametrize("name", ["banking77", "clinc150"])
def test_shuffled_words_form_one_cluster(name):
    texts = datasets.corpus(name).text
    words = np.random.default_rng(1).permutation(" ".join(texts).split())
    shuffled_texts = [" ".join(part) for part in np.array_split(words, len(texts))]
    assert TextModel(random_state=0).fit(shuffled_texts).clusterer_.n_clusters_ == 1
    assert TextModel(random_state=0).fit(texts).clusterer_.n_clusters_ > 20
