"""Time and peak memory for a large TF-IDF text model."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.timing import TimingComparison, get_peak_megabytes, time_call
from explainers import attributions, open_study, story, top_words

TEXT_COUNT = 50_000
TERM_COUNT = 100_000
WORDS_PER_TEXT = 100


def run_benchmark() -> Iterator[TimingComparison]:
    """Time Whybench in a subprocess, so that the peak memory excludes fitting."""
    rng = np.random.default_rng(0)
    vocabulary = np.array([f"w{index}" for index in range(TERM_COUNT)], object)
    term_indices = (TERM_COUNT * rng.random((TEXT_COUNT, WORDS_PER_TEXT)) ** 3).astype(int)
    texts = [" ".join(terms) for terms in vocabulary[term_indices]]
    table = pd.DataFrame({"amount": rng.normal(size=TEXT_COUNT), "text": texts})
    labels = (term_indices == 7).any(axis=1)
    preprocessor = make_column_transformer(
        ("passthrough", ["amount"]), (TfidfVectorizer(vocabulary=vocabulary), "text")
    )
    model = make_pipeline(preprocessor, LogisticRegression()).fit(table, labels)
    predict_seconds, _ = time_call(lambda: model.predict_proba(table), repeats=1)
    with TemporaryDirectory() as directory:
        joblib.dump(model, Path(directory, "model.joblib"))
        table.to_csv(Path(directory, "table.csv"), index=False)
        command = [sys.executable, "-m", "benchmarks.texts", directory]
        seconds, megabytes = map(float, subprocess.check_output(command).split())
    job = f"Open and explain {TEXT_COUNT:,} texts of {WORDS_PER_TEXT} words, {TERM_COUNT:,} terms"
    remark = f"peak memory of the whole process {megabytes:,.0f} MB"
    yield TimingComparison(job, seconds, "the model's own predict", predict_seconds, remark)


def _run_analyses(directory: str) -> None:
    study = open_study(Path(directory, "model.joblib"), Path(directory, "table.csv"))
    attributions(study)
    story(study, 0)
    top_words(study).leading()


if __name__ == "__main__":
    elapsed_seconds, _ = time_call(lambda: _run_analyses(sys.argv[1]), repeats=1)
    print(elapsed_seconds, get_peak_megabytes())
