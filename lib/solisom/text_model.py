"""The model behind ``solisom analyze --text``: clusters, an embedding and novelty for texts."""

import unicodedata
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted

from solisom._utils.checks import check_integer
from solisom._utils.inputs import Seed
from solisom.soli import SOLI, SOLINoveltyDetector
from solisom.soli.preprocessing import MAX_ROWS

MIN_TEXTS = 5
MAX_KEYWORDS = 5
# Characters that occur inside words but are neither letters nor combining marks: the zero-width
# joiners, the soft hyphen, Mongolian's vowel separator, and Hebrew and Armenian diacritic signs.
_INTRAWORD_SIGNS = "\u200c\u200d\u00ad\u180e\u05f3\u05f4\u055b\u055c\u055e"


class TextModel(BaseEstimator):
    """Weight each document's words by TF-IDF, cluster the documents with SOLI, and score novelty.

    TF-IDF gives a word the weight ``(1 + ln count) · (1 + ln((1 + n) / (1 + m)))`` if m of the n
    training documents contain it. Novelty uses all words, even those outside the vocabulary. The
    clustering uses the *topic words*, which are in two or more documents and are not English stop
    words such as "the". A document without a topic word is in no cluster.

    Parameters
    ----------
    n_clusters : int, optional
        By default SOLI decides.
    source : dict, optional
        What ``solisom apply`` needs to know of the training file: the ``source`` of its ``Table``.
    random_state : int, optional
    progress : bool

    Attributes
    ----------
    vocabulary_ : ndarray of str
        The training documents' words, in lower case.
    words_ : list of list of str
        For each cluster, the words whose mean weight in it most exceeds that in the other clusters.
    clusterer_ : SOLI
        It takes the rows of :meth:`topic_weights`.
    detector_ : SOLINoveltyDetector
        It takes the rows of :meth:`weights`.
    threshold_ : float
        The novelty above which the detector calls a document unusual.
    keeps_marks_ : bool
        Whether combining marks, such as Hindi's vowel signs, are part of a word. It is false only
        for a stored model whose ``vocabulary_`` was split at those marks.
    """

    def __init__(
        self,
        *,
        n_clusters: int | None = None,
        source: dict[str, Any] | None = None,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.source = source
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Iterable[str], y: None = None) -> Self:
        """Train on the documents ``X``. Empty ones are skipped."""
        self.keeps_marks_ = True
        counts, self.vocabulary_ = _count_words(_validate_texts(X), self.keeps_marks_)
        document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        document_count = _find_nonempty_rows(counts).sum()
        # The appended entry is for unknown words, which count as occurring in one document.
        self.idf_ = 1 + np.log((1 + document_count) / (1 + np.append(document_frequencies, 1)))
        is_stop_word = pd.Index(self.vocabulary_).isin(ENGLISH_STOP_WORDS)
        self.topic_columns_ = np.flatnonzero((document_frequencies > 1) & ~is_stop_word)
        weights = self._compute_tfidf(counts, self.vocabulary_)
        topic_weights = weights[:, self.topic_columns_]
        topic_weights = topic_weights[_find_nonempty_rows(topic_weights)]
        text_count = topic_weights.shape[0]
        if text_count < MIN_TEXTS:
            raise ValueError(
                f"At least {MIN_TEXTS} texts must share a word with another, got {text_count}."
            )
        if self.n_clusters is not None:
            check_integer("The number of clusters", self.n_clusters, high=text_count)

        params: dict[str, Any] = {"random_state": self.random_state, "progress": self.progress}
        self.clusterer_ = SOLI(n_clusters=self.n_clusters, metric="cosine", **params)
        self.clusterer_.fit(topic_weights)
        self.words_ = self.find_keywords(normalize(topic_weights), self.clusterer_.labels_)
        self.detector_ = SOLINoveltyDetector(n_neurons=MAX_ROWS, metric="cosine", **params)
        self.detector_.fit(weights)
        self.threshold_ = -float(self.detector_.offset_ * self.detector_.unit_)
        return self

    def weights(self, texts: Iterable[str]) -> csr_array:
        """Return the TF-IDF weights for ``vocabulary_``, and a last column for all other words."""
        check_is_fitted(self, "threshold_")
        return self._compute_tfidf(*_count_words(_validate_texts(texts), self.keeps_marks_))

    def topic_weights(self, texts: Iterable[str]) -> csr_array:
        """Return each document's TF-IDF weights for the topic words."""
        return self.weights(texts)[:, self.topic_columns_]

    def annotate(self, texts: Iterable[str]) -> pd.DataFrame:
        """Return each document's ``map_x``, ``map_y``, ``cluster``, ``topic`` and ``novelty``.

        The first two are its coordinates in SOLI's embedding, and the topic is its cluster's
        ``words_``. An empty document gets no result. A training document's novelty is scored as
        if it and its duplicates had been left out.
        """
        documents = _validate_texts(texts)
        weights = self.weights(documents)
        topic_weights = weights[:, self.topic_columns_]
        has_topic_word = _find_nonempty_rows(topic_weights)
        has_text = (documents.str.strip() != "").to_numpy(dtype=bool)
        values = np.full((len(documents), 4), np.nan)
        if has_topic_word.any():
            neuron_indices = self.clusterer_.winners(topic_weights[has_topic_word])
            values[has_topic_word, :2] = self.clusterer_.neuron_embedding_[neuron_indices]
            values[has_topic_word, 2] = self.clusterer_.neuron_labels_[neuron_indices]
        if has_text.any():
            values[has_text, 3] = -self.detector_.score_samples(weights[has_text])
            values[has_text, 3] *= self.detector_.unit_
        results = pd.DataFrame(values, documents.index, ["map_x", "map_y", "cluster", "novelty"])
        topics = {cluster: " ".join(words) for cluster, words in enumerate(self.words_)}
        results.insert(3, "topic", results["cluster"].map(topics))
        return results.astype({"cluster": "Int64"})

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Return each document's cluster, or -1 for one without a topic word."""
        return self.annotate(X)["cluster"].to_numpy(dtype=int, na_value=-1)

    def _compute_tfidf(self, counts: csr_array, words: np.ndarray) -> csr_array:
        """Convert ``counts`` (n_texts, len(words)) to weights (n_texts, len(vocabulary_) + 1)."""
        vocabulary_indices = pd.Index(self.vocabulary_).get_indexer(pd.Index(words))
        known_indices = np.flatnonzero(vocabulary_indices >= 0)
        term_frequencies = counts.astype(float)
        term_frequencies.data = 1 + np.log(term_frequencies.data)
        projection = csr_array(
            (np.ones(len(known_indices)), (known_indices, vocabulary_indices[known_indices])),
            shape=(len(words), len(self.vocabulary_)),
        )
        known_columns = term_frequencies @ projection
        unknown_column = csr_array(row_norms(term_frequencies[:, vocabulary_indices < 0])[:, None])
        return csr_array(hstack([known_columns, unknown_column]) * self.idf_)

    def find_keywords(self, topic_weights: csr_array, labels: np.ndarray) -> list[list[str]]:
        """Return for each cluster the words whose mean weight most exceeds that outside it.

        :meta private:
        """
        topic_words = self.vocabulary_[self.topic_columns_]
        total_sums = topic_weights.sum(axis=0)
        keywords = []
        for label, size in enumerate(np.bincount(labels)):
            cluster_sums = topic_weights[labels == label].sum(axis=0)
            other_means = (total_sums - cluster_sums) / max(1, len(labels) - size)
            differences = cluster_sums / size - other_means
            top_indices = np.argsort(-differences, kind="stable")[:MAX_KEYWORDS]
            keywords.append(topic_words[top_indices[differences[top_indices] > 0]].tolist())
        return keywords


def _validate_texts(texts: Iterable[str]) -> pd.Series:
    """Return ``texts`` as NFC-normalised strings, with "" for a missing one."""
    if isinstance(texts, str | pd.DataFrame):
        raise TypeError(f"texts must be a list or a Series of str, got a {type(texts).__name__}.")
    return pd.Series(texts, dtype=object).fillna("").astype(str).str.normalize("NFC")


def _count_words(texts: pd.Series, keep_marks: bool) -> tuple[csr_array, np.ndarray]:
    """Count the words of two or more characters. Return counts (n_texts, n_words) and the words."""
    # \w excludes combining marks and re has no class for them, so list those that occur.
    characters = set("".join(texts).lower()) if keep_marks else set()
    marks = [c for c in characters if unicodedata.category(c)[0] == "M" or c in _INTRAWORD_SIGNS]
    vectorizer = CountVectorizer(token_pattern=rf"\w[\w{''.join(marks)}]+")
    # The added text is there because scikit-learn rejects an empty vocabulary.
    counts = csr_array(vectorizer.fit_transform([*texts, "the"]))[:-1]
    return counts, vectorizer.get_feature_names_out()


def _find_nonempty_rows(matrix: csr_array) -> np.ndarray:
    """Return a mask of the rows that have a stored element."""
    return np.diff(matrix.indptr) > 0
