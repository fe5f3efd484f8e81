import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import python, sample
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from dacombo import ComboClassifier, DacomboError, Unlabelled
from dacombo.config import Settings, read_config

TINY = [
    "good book",
    "great story",
    "love it",
    "good read",
    "bad book",
    "awful story",
    "hate it",
    "bad read",
]


def test_it_classifies_the_target(model):
    assert model.classes_.tolist() == ["negative", "positive"]
    assert model.score(*sample("music", "test")) > 0.8


@given(st.lists(st.text(max_size=60) | st.sampled_from(sample("dvd")[0]), min_size=1, max_size=5))
def test_a_prediction_does_not_depend_on_its_batch(model, texts):
    together = model.predict_proba(texts)
    np.testing.assert_allclose(
        together, [model.predict_proba([text])[0] for text in texts], atol=1e-4
    )
    np.testing.assert_allclose(together.sum(1), 1)


def test_threads_can_share_a_model(model):
    texts = sample("dvd")[0]
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda text: model.predict_proba([text])[0], texts))
    np.testing.assert_allclose(rows, model.predict_proba(texts), atol=1e-4)


@pytest.mark.parametrize("head", ["logistic", "mlp"])
@pytest.mark.parametrize("trainer", ["torch", "gensim"])
def test_eight_two_word_reviews_labelled_minus_one_and_one(head, trainer):
    model = ComboClassifier(head=head, doc2vec_trainer=trainer, svd_dim=100)
    model.fit(TINY, [1] * 4 + [-1] * 4, target_texts=["good cd", "bad cd"])
    assert model.predict(["good cd", "bad cd"]).tolist() == [1, -1]


def test_one_text_for_each_class():
    assert ComboClassifier().fit(["good", "bad"], [True, False]).predict(
        ["good", "bad"]
    ).tolist() == [True, False]


def test_one_row_in_one_row_out(model):
    odd = ["a\nb", "a\0b", "a\x85b", None, float("nan"), pd.NA, "\ud800"]
    assert model.predict_proba(odd).shape == (7, 2)
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize(
    "container", [np.array, tuple, lambda items: pd.Series(items, index=range(9, 1, -1))]
)
def test_any_sequence_will_do(container):
    labels = ["yes"] * 4 + ["no"] * 4
    expected = ComboClassifier().fit(TINY, labels).predict_proba(TINY)
    found = ComboClassifier().fit(container(TINY), container(labels)).predict_proba(container(TINY))
    assert np.array_equal(found, expected)


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ("good book", [1], "single string"),
        (TINY, [1] * 8, "one class"),
        (TINY, [0, 1], "8 texts but 2 labels"),
        ([], [], "no labelled text"),
        (["a", "b"], [0, None], "missing"),
        *((["a", "b"], ["x", odd], "no class") for odd in ("", "[]", "['x']")),
        (["a", "b"], ["x", "ｘ"], "one class"),
        (["a", "b"], [0, "x"], "all strings or all numbers"),
        (["a", "b"], [[0], [1]], "all strings or all numbers"),
        (["a", 5], [0, 1], "is int, not str"),
        (pd.DataFrame({"text": TINY}), [0, 1] * 4, "one column"),
        (["!", "?"], [0, 1], "no word"),
        (["a", "b" * 1_000_001], [0, 1], "limit"),
        (list(map(str, range(51))), range(51), "limit is 50"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(texts, labels, cause):
    with pytest.raises(DacomboError, match=cause):
        ComboClassifier().fit(texts, labels)


def test_without_a_target_there_are_no_estimates():
    model = ComboClassifier()
    with pytest.raises(NotFittedError):
        model.predict(TINY)
    model.fit(*sample("books"))
    assert model.estimated_target_accuracy_ is None and model.target_prior_ is None


def test_clone_pickle_and_pipeline(model):
    texts = sample("dvd")[0]
    pipeline = make_pipeline(FunctionTransformer(list), clone(model))
    pipeline.fit(*sample("books"), comboclassifier__target_texts=sample("music")[0])
    assert np.array_equal(pipeline.predict_proba(texts), model.predict_proba(texts))
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(texts), model.predict_proba(texts)
    )


def test_the_pool_arrives_whole_at_equal_lengths():
    (texts, labels), pool = sample("books"), sample("music")[0]
    assert len(texts) == len(pool)
    sizes = cross_val_score(
        ComboClassifier(views=["bow"]),
        texts,
        labels,
        cv=2,
        params={"target_texts": Unlabelled(pool)},
        scoring=lambda fitted, *_: len(fitted.model_.seen["pool"]),
    )
    assert sizes.tolist() == [len(pool)] * 2


def test_grid_search():
    search = GridSearchCV(
        ComboClassifier(), {"penalty": np.array([0.1, 1.0])}, cv=2, error_score="raise"
    )
    assert search.fit(*sample("books")).best_score_ > 0.7


def test_a_pool_texts_explanation_adds_up_too(model):
    found = model.explain(sample("music")[0][3])
    log_odds = np.log(found.confidence / (1 - found.confidence))
    assert found.echo < 0
    assert found.bias + found.echo + sum(found.views.values()) == pytest.approx(log_odds, abs=0.01)


def test_explanations_add_up_to_the_log_odds(model):
    text = "Boring and a waste of money, though the cover is great"
    found = model.explain(text, top=1000)
    assert found.prediction == model.predict([text])[0] == "negative"
    assert found.bias + sum(found.views.values()) == pytest.approx(
        np.log(found.confidence / (1 - found.confidence)), abs=0.01
    )
    terms = dict(found.terms)
    assert sum(terms.values()) == pytest.approx(found.views["bow"], abs=1e-4)
    assert terms["boring"] > 0 > terms["great"]


def test_the_default_config_states_the_defaults():
    stated = read_config("default")
    stated["random_state"] = stated.pop("seed")
    assert vars(Settings(**stated).validated()) == vars(Settings())
    assert all(value is None for name, value in vars(Settings()).items() if name not in stated)


def test_import_and_config_load_nothing_heavy():
    script = (
        "import sys, dacombo, dacombo.config, dacombo.cli.train, dacombo.cli.predict;"
        "dacombo.config.read_config('paper');"
        "print({'torch', 'sklearn', 'gensim', 'numpy'} & set(sys.modules))"
    )
    assert python("-c", script).strip() == "set()"


def test_a_sample_weight_is_worth_that_many_repeats():
    texts, labels = map(np.array, sample("books"))
    weights = np.random.default_rng(0).integers(3, size=len(texts))
    weighted = ComboClassifier().fit(texts, labels, sample_weight=weights)
    repeated = ComboClassifier().fit(texts.repeat(weights), labels.repeat(weights))
    np.testing.assert_allclose(weighted.predict_proba(texts), repeated.predict_proba(texts))


@pytest.mark.parametrize("weights", [[1] * 7, [-1] * 8, [np.nan] * 8, ["a"] * 8, 3])
def test_bad_sample_weights_are_refused(weights):
    with pytest.raises(DacomboError, match="sample_weight"):
        ComboClassifier().fit(TINY, [0, 1] * 4, sample_weight=weights)


def test_help_explains_every_parameter():
    assert all(f" {name}: " in ComboClassifier.__doc__ for name in ComboClassifier().get_params())
