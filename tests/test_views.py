import numpy as np
import pytest
import torch
from helpers import sample, shifted_reviews
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from dacombo import ComboClassifier, DacomboError, load
from dacombo.config import Settings
from dacombo.core.sparse import SparseRows
from dacombo.core.tensors import SparseTensor
from dacombo.text.vocabulary import Vocabulary
from dacombo.views import VIEWS, base, dbow, dbow_training
from dacombo.views.svd import truncated_svd

CPU = torch.device("cpu")
TEXTS, LABELS = shifted_reviews("books", [0.5, 0.5], count=400, shared=0.3)


def fit(name, texts, **options):
    settings = Settings(**options)
    vocabulary = Vocabulary.fit(texts, settings)
    documents = vocabulary.read(texts)
    view, block = VIEWS[name].fit(documents, settings)
    return block, lambda others: dense(view.embed(vocabulary.read(others)))


def dense(block):
    return (
        SparseTensor.of(block, CPU).csr().to_dense().numpy()
        if isinstance(block, SparseRows)
        else block
    )


def test_tfidf_and_svd_agree_with_scikit_learn():
    block, _ = fit("bow", TEXTS, weighting="tfidf", ngrams=1, stems=False)
    theirs = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(TEXTS)
    np.testing.assert_allclose(
        dense(block) @ dense(block).T, (theirs @ theirs.T).toarray(), atol=1e-5
    )
    values, directions = truncated_svd(block, 10, Settings())
    exact = TruncatedSVD(10, algorithm="arpack", random_state=0).fit(theirs)
    np.testing.assert_allclose(values, exact.singular_values_, rtol=0.03)
    ours = block @ directions
    np.testing.assert_allclose(abs(ours[:, :2]), abs(exact.transform(theirs)[:, :2]), atol=0.01)


@pytest.mark.parametrize("name", ["bow", "doc2vec", "svd"])
def test_a_view_embeds_a_text_alike_in_training_and_alone(name):
    texts = sample("dvd")[0]
    block, embed = fit(name, texts)
    np.testing.assert_allclose(embed(texts[7:8])[0], dense(block)[7], atol=1e-5)
    assert not embed(["", "zzzz"]).any()


@pytest.mark.parametrize("trainer", ["torch", "gensim"])
def test_doc2vec_finds_the_classes_without_labels(trainer):
    block, _ = fit("doc2vec", TEXTS, doc2vec_trainer=trainer, doc2vec_dim=10)
    assert cross_val_score(LogisticRegression(), block, LABELS).mean() > 0.9


def test_inference_descends_the_exact_dbow_loss():
    counts = SparseTensor.of(Vocabulary.fit(TEXTS, Settings()).read(TEXTS).words, CPU)
    words = dbow_training.WordStatistics.of(counts)
    vectors = dbow_training.train(counts, words, 10, torch.Generator().manual_seed(0))
    side, _ = dbow_training.held_still(vectors, words.bias, words.mass, words.noise, 0.5)
    kept, penalty = dbow.subsample(counts, words.keep_rate), dbow_training.schedule(counts)[0]
    n, softplus = kept.csr().to_dense(), torch.nn.functional.softplus

    def loss(documents):
        x = documents @ side.vectors.T + words.bias
        noise = dbow.NEGATIVE_RATE * n.sum(1, keepdim=True) * words.noise
        return float(
            (n * softplus(-x) + noise * softplus(x)).sum() + penalty / 2 * documents.square().sum()
        )

    once, twice = (loss(dbow.infer(kept, side, penalty, steps)) for steps in (1, 2))
    assert loss(torch.zeros(len(n), 10)) > once > twice


@pytest.mark.parametrize("name", ["doc2vec", "svd"])
def test_a_large_corpus_learns_its_basis_from_a_sample(name, monkeypatch):
    monkeypatch.setattr(base, "_BASIS_DOCUMENTS", 200)
    block, _ = fit(name, TEXTS, doc2vec_dim=10, svd_dim=10)
    assert cross_val_score(LogisticRegression(), block, LABELS).mean() > 0.85


def test_a_headline_weighs_more_than_the_same_word_in_the_body():
    _, embed = fit("bow", ["good bad"], ngrams=1)
    headed, joined = embed(["good\nbad", "good bad"])
    assert joined[0] == joined[1]
    assert (headed * embed(["good"])[0]).sum() > (headed * embed(["bad"])[0]).sum()


def test_a_registered_view_can_be_chosen_and_is_no_default(monkeypatch):
    class Length(base.View):
        name = "length"

        def embed(self, documents):
            return np.array([[len(text) / 100] for text in documents.texts])

    monkeypatch.setitem(VIEWS, Length.name, Length)
    assert "length" not in ComboClassifier().fit(TEXTS, LABELS).embed(["a"])
    ComboClassifier(views=["length", "bow"]).fit(TEXTS, LABELS).save("saved")
    assert list(load("saved").embed(["a"])) == ["bow", "length"]
    with pytest.raises(DacomboError, match="'lenght'; choose from bow"):
        ComboClassifier(views=["lenght"]).fit(TEXTS, LABELS)


def test_texts_without_a_known_word_never_reach_the_sparse_kernel(monkeypatch):
    monkeypatch.delattr(torch.sparse, "sampled_addmm")
    empty = SparseRows(np.zeros(3, int), np.zeros(0, int), np.zeros(0, np.float32), 4)
    assert not len(SparseTensor.of(empty, CPU).sampled_product(torch.ones(2, 5), torch.ones(4, 5)))
