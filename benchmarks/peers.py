"""The other tools, as a careful user would set them up. Each imports its own libraries."""

import re
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from joblib import Memory

from dacombo.config import cache_folder

remembered = Memory(cache_folder() / "peers", verbose=0).cache  # by their code and their texts
_TOKEN = re.compile(r"\w+|[!?]")


@cache
def _mecab():
    import fugashi

    return fugashi.Tagger("-Owakati")


def tokenize(texts, language):
    if language == "ja":
        return [_mecab().parse(text.lower()).split() for text in texts]
    return [_TOKEN.findall(text.lower()) for text in texts]


def _bigram_tfidf():
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        tokenizer=str.split, token_pattern=None, ngram_range=(1, 2), min_df=2, sublinear_tf=True
    )


def spaced(texts, language):
    """Text by text, which is quicker than listing all tokens first."""
    if language == "ja":
        return [_mecab().parse(text.lower()) for text in texts]
    return [" ".join(_TOKEN.findall(text.lower())) for text in texts]


def linear_svc(texts, labels, language):
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    model = make_pipeline(_bigram_tfidf(), LinearSVC(random_state=0))
    model.fit(spaced(texts, language), labels)
    return lambda others: model.predict(spaced(others, language))


@remembered
def tfidf_with_corrections(texts, labels, pool, test, language):
    """Class-weighted TF-IDF + logistic regression: its test probabilities and the pool's mix.

    QuaPy's two corrections estimate the mix, and the probabilities are moved to it.
    """
    from quapy.method.aggregative import EMQ, KDEyML
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    if language in ("ja", "ko", "th", "zh"):
        vectorizer = TfidfVectorizer(
            analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True
        )
    else:
        vectorizer = _bigram_tfidf()
        texts, pool, test = (spaced(part, language) for part in (texts, pool, test))
    source = vectorizer.fit_transform(texts)
    pool, test = vectorizer.transform(pool), vectorizer.transform(test)
    classifier = partial(LogisticRegression, C=10, class_weight="balanced", max_iter=1000)
    plain = classifier().fit(source, labels)
    found = {
        "TF-IDF + logistic regression": (
            plain.predict_proba(test),
            plain.predict_proba(pool).mean(0),
        )
    }
    labels = np.unique(labels, return_inverse=True)[1]
    # EM needs calibrated probabilities, which class weights spoil.
    calibrated = CalibratedClassifierCV(classifier(), ensemble=False)
    for name, method in {"EM": EMQ(calibrated), "KDEy": KDEyML(classifier(), val_split=5)}.items():
        prior = method.fit(source, labels).predict(pool)
        if name == "EM":
            even = method.classifier.predict_proba(test) / np.bincount(labels)
        moved = even * prior
        found[f"the same, QuaPy's {name}"] = moved / moved.sum(1, keepdims=True), prior
    return found


@remembered
def vader(texts, classes):
    """One-hot, at the thresholds that its authors give."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyser = SentimentIntensityAnalyzer()
    scores = [analyser.polarity_scores(text)["compound"] for text in texts]
    return np.eye(classes)[np.digitize(scores, [0] if classes == 2 else [-0.05, 0.05])]


@cache
def load_pipeline():
    from transformers import pipeline

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"  # its default
    return pipeline("sentiment-analysis", name, device="cpu", truncation=True)


def run_pipeline(texts, batch_size=8):
    """Sorted by length, so that little of a batch is padding."""
    order = np.argsort([len(text) for text in texts])
    answers = load_pipeline()([texts[at] for at in order], batch_size=batch_size)
    return np.eye(2)[[int(answers[at]["label"] == "POSITIVE") for at in order.argsort()]]


sentiment_pipeline = remembered(run_pipeline)


@remembered
def multilingual_stars(texts):
    """(texts, 5): the multilingual BERT pipeline's probability of each number of stars."""
    from transformers import pipeline

    name = "nlptown/bert-base-multilingual-uncased-sentiment"
    rate = pipeline("sentiment-analysis", name, device="cpu", truncation=True, max_length=256)
    order = np.argsort([len(text) for text in texts])
    answers = rate([texts[at] for at in order], batch_size=8, top_k=None)
    by_label = [sorted(answer, key=lambda star: star["label"]) for answer in answers]
    return np.array([[star["score"] for star in answer] for answer in by_label])[order.argsort()]


def logistic_regression(vectors, labels, others, classes):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=3, class_weight="balanced", max_iter=1000)
    answers = (
        model.fit(vectors, labels).predict(others)
        if len(set(labels)) > 1
        else labels[:1].repeat(len(others))
    )
    return (answers[:, None] == classes).astype(float)


@remembered
def setfit(encoder, texts, labels, others):
    """Its defaults, with 20 pairs for each text as in its paper."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    texts, others = ([f"query: {text}" for text in part] for part in (texts, others))
    model = SetFitModel.from_pretrained(encoder, head_params={"class_weight": "balanced"})
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"report_to": "none", "save_strategy": "no", "show_progress_bar": False}
        arguments = TrainingArguments(folder, num_iterations=20, max_length=64, **quiet)
        Trainer(model, arguments, Dataset.from_dict({"text": texts, "label": labels})).train()
    return model.predict_proba(others, as_numpy=True)


def mix_ranges(odds, labels, unlabelled_odds):
    """90% ranges for the positive share: by counting, and by PPI++ on recalibrated scores."""
    from ppi_py import classical_mean_ci, ppi_mean_ci
    from sklearn.linear_model import LogisticRegression

    ranges = {"counting the labels": classical_mean_ci(labels.astype(float), alpha=0.1)}
    ranges["ppi-python"] = ranges["counting the labels"]
    if labels.any() and not labels.all():
        calibrated = LogisticRegression(C=100).fit(odds[:, None], labels).predict_proba
        scores = (calibrated(part[:, None])[:, 1] for part in (odds, unlabelled_odds))
        ranges["ppi-python"] = ppi_mean_ci(labels.astype(float), *scores, alpha=0.1)
    return {name: np.ravel(ends) for name, ends in ranges.items()}


def quantifiers(odds, labels):
    """QuaPy's methods on held-out log-odds, as functions from a group to its positive share."""
    from quapy.method import aggregative
    from sklearn.linear_model import LogisticRegression

    if np.bincount(labels, minlength=2).min() < 2:
        return {}
    data, calibrated = (odds[:, None], labels), LogisticRegression(C=100).fit(odds[:, None], labels)
    fitted = {
        name: getattr(aggregative, name)(
            calibrated, fit_classifier=False, **({} if name == "EMQ" else {"val_split": data})
        ).fit(*data)
        for name in ("EMQ", "ACC", "PACC", "HDy", "KDEyML")
    }
    return {
        f"QuaPy's {name}": lambda group, of=of: of.predict(group)[1] for name, of in fitted.items()
    }


class FastText:
    """Word bigrams, with the longer training that 2,000 reviews need."""

    def __init__(self, texts, labels, language, seed=0):
        import fasttext

        lines = [
            f"__label__{label} {text}\n"
            for label, text in zip(labels, spaced(texts, language), strict=True)
        ]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text(
                "".join(np.random.default_rng(seed).permutation(np.array(lines, object))), "utf-8"
            )
            self.model = fasttext.train_supervised(
                str(path), dim=20, epoch=40, lr=0.8, wordNgrams=2, thread=2, seed=seed, verbose=0
            )
        self.language = language

    def __call__(self, texts):
        return self.model.predict(spaced(texts, self.language))

    def predict(self, texts):
        return np.array([names[0].removeprefix("__label__") for names in self(texts)[0]])


class Coral:
    """skada's CORAL on 300 SVD dimensions of bigram TF-IDF."""

    def __init__(self, unlabelled, language, seed=0):
        from sklearn.decomposition import TruncatedSVD
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import Normalizer

        self.language = language
        self.reduce = make_pipeline(
            _bigram_tfidf(), TruncatedSVD(300, n_iter=2, random_state=seed), Normalizer()
        )
        self.vectors = self.reduce.fit_transform(spaced(unlabelled, language))

    def embed(self, texts):
        return self.reduce.transform(spaced(texts, self.language))

    def classifier(self, source_rows, labels):
        from skada import CORAL
        from sklearn.linear_model import LogisticRegression

        domains, known = np.full(len(self.vectors), -1), np.full(len(self.vectors), -1)
        classes, known[source_rows] = np.unique(labels, return_inverse=True)
        domains[source_rows] = 1
        model = CORAL(LogisticRegression(C=3, max_iter=1000)).fit(
            self.vectors, known, sample_domain=domains
        )
        return lambda vectors: classes[
            model.predict(vectors, sample_domain=np.full(len(vectors), -1))
        ]


def gensim_doc2vec(tokens, seed=0):
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    # Shuffled: in a file sorted by label, the order would leave its mark on the vectors.
    order = np.random.default_rng(seed).permutation(len(tokens)).tolist()
    tagged = [TaggedDocument(tokens[index], [index]) for index in order]
    return Doc2Vec(tagged, dm=0, vector_size=100, epochs=20, min_count=2, workers=2, seed=seed)


class Recipe:
    """The paper's [v : e : g] by hand, with gensim and scikit-learn."""

    def __init__(self, unlabelled, language, seed=0):
        from sklearn.decomposition import TruncatedSVD
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.language, tokens = language, tokenize(unlabelled, language)
        self.tfidf = TfidfVectorizer(analyzer=list, min_df=2, sublinear_tf=True)
        bag = self.tfidf.fit_transform(tokens)
        self.svd = TruncatedSVD(100, random_state=seed).fit(bag)
        self.doc2vec = gensim_doc2vec(tokens, seed)
        self.bag = bag

    def embed(self, texts):
        tokens = tokenize(texts, self.language)
        inferred = np.array([self.doc2vec.infer_vector(words) for words in tokens])
        return self._join(self.tfidf.transform(tokens), inferred)

    def classifier(self, source_rows, labels):
        from sklearn.linear_model import LogisticRegression

        features = self._join(self.bag[source_rows], self.doc2vec.dv.vectors[source_rows])
        return LogisticRegression(C=3, max_iter=1000).fit(features, labels).predict

    def _join(self, bag, doc2vec):
        from scipy.sparse import hstack
        from sklearn.preprocessing import normalize

        return hstack([bag, normalize(doc2vec), normalize(self.svd.transform(bag))]).tocsr()
