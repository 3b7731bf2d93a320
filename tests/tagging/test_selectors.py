"""SFSS, RFS and the Fisher score against their equations, and as scikit-learn selectors."""

import numpy as np
import pandas as pd
import pytest
import tag_twins
from samples import blobs, reveal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks
from tag_samples import f1, first_rows, mixtures

import labelweave as lw

SIGNAL, TRUTH = mixtures(300, width=8, strength=2)
X = np.c_[SIGNAL, 2 * np.random.default_rng(1).normal(size=(300, 32))]
Y = first_rows(TRUTH, 100)
SELECTORS = [lw.SFSS, lw.RFS, lw.FisherScore]


@parametrize_with_checks([kind() for kind in SELECTORS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("mu", "gamma", "tagged"), [(1, 10, 100), (1e-3, 1e-3, 100), (1e3, 1e3, 30), (0.1, 1, 300)])
def test_sfss_matches_its_dense_twin(mu, gamma, tagged):
    cells = first_rows(TRUTH, tagged)
    model = lw.SFSS(mu=mu, gamma=gamma, tol=1e-13, max_iter=5000).fit(X + 3, cells)
    Q, bias, F, objective = tag_twins.sfss(X + 3, cells, mu, gamma, 2000)
    np.testing.assert_allclose(model.projection_, Q, atol=1e-3 * np.abs(Q).max())
    np.testing.assert_allclose(model.bias_, bias, atol=1e-4)
    np.testing.assert_allclose(model.scores_, F, atol=1e-4)
    assert model.objective_[-1] == pytest.approx(objective, rel=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("mu", "gamma"), [(1, "auto"), (1, 3), (1e3, 1e3), (1e-3, 1e-3)])
def test_sfss_takes_the_same_steps_on_rows_as_on_features(monkeypatch, form, mu, gamma):
    wide = form(np.c_[X[:40], np.random.default_rng(2).random((40, 80))] + 3)
    on_rows = lw.SFSS(mu=mu, gamma=gamma, tol=0, max_iter=15).fit(wide, first_rows(TRUTH[:40], 20))
    monkeypatch.setattr("labelweave.tagging.sfss._WIDE", np.inf)
    expected = lw.SFSS(mu=mu, gamma=gamma, tol=0, max_iter=15).fit(wide, first_rows(TRUTH[:40], 20))
    assert not np.array_equal(on_rows.projection_, expected.projection_)
    np.testing.assert_allclose(on_rows.projection_, expected.projection_, atol=2e-3 * abs(expected.projection_).max())
    np.testing.assert_allclose(on_rows.objective_, expected.objective_, rtol=1e-4)


@pytest.mark.parametrize("tagged", [100, 25], ids=["tall", "wide"])
def test_rfs_matches_its_dense_twin(tagged):
    model = lw.RFS(gamma=8, tol=1e-12, max_iter=5000).fit(X, first_rows(TRUTH, tagged))
    Q, objective = tag_twins.rfs(X[:tagged], TRUTH[:tagged], 8, 2000)
    np.testing.assert_allclose(np.r_[model.projection_, [model.bias_]], Q, atol=1e-3)
    assert model.objective_[-1] == pytest.approx(objective, rel=1e-6)


@pytest.mark.parametrize(("kind", "gamma", "offset"), [(lw.RFS, "auto", 2e9), (lw.RFS, 2, 1), (lw.SFSS, "auto", 2e9)])
def test_wide_sparse_rows_take_the_same_steps_as_dense_ones(kind, gamma, offset):
    random = np.random.default_rng(0)
    wide = np.c_[X[:30] * (X[:30] > 0.5), random.poisson(0.1, (30, 200)), offset + 60 * random.random(30)]
    kept, dense = (kind(gamma=gamma).fit(A, first_rows(TRUTH[:30], 25)) for A in (sparse.csr_array(wide), wide))
    np.testing.assert_allclose(kept.objective_, dense.objective_, rtol=1e-6)
    np.testing.assert_allclose(kept.decision_function(wide), dense.decision_function(wide), atol=1e-5)


@pytest.mark.parametrize("kind", [lw.SFSS, lw.RFS])
@pytest.mark.parametrize("gamma", ["auto", 0.5, 30])
def test_the_objective_falls_at_each_step(kind, gamma):
    objective = kind(gamma=gamma, tol=1e-8, max_iter=5000).fit(X, Y).objective_
    assert len(objective) > 2
    assert (np.diff(objective) < 0).all()


def test_fisher_score_matches_its_formula():
    rows, classes = blobs()
    given = reveal(classes, 20)
    expected = tag_twins.fisher(rows[given >= 0], given[given >= 0])
    np.testing.assert_allclose(lw.FisherScore().fit(rows + 1e6, given).feature_importances_, expected, rtol=1e-6)
    cells = np.where(np.random.default_rng(1).random(TRUTH.shape) < 0.5, TRUTH, -1)
    expected = np.mean([tag_twins.fisher(X[tag >= 0], tag[tag >= 0]) for tag in cells.T], axis=0)
    np.testing.assert_allclose(lw.FisherScore().fit(X, cells).feature_importances_, expected)


@pytest.mark.parametrize("kind", SELECTORS)
def test_the_telling_columns_are_kept_whatever_their_units_and_order(kind):
    expected = kind(4).fit(X, Y)
    assert expected.get_support(indices=True).max() < 8
    assert kind(4).fit(X * 10.0 ** (np.arange(40) % 7 - 3), Y).get_support(indices=True).max() < 8
    order = np.random.default_rng(0).permutation(300)
    for rows, y in ((X * 1e-6, Y), (X * 1e6 + 1e9, Y), (sparse.csr_array(X), Y), (X[order], Y[order])):
        found = kind().fit(rows, y).feature_importances_
        np.testing.assert_allclose(found, expected.feature_importances_, atol=1e-3 * found.max())
    assert kind().fit(np.c_[X, np.full(300, 0.1)], Y).feature_importances_[-1] == 0


@pytest.mark.parametrize("kind", SELECTORS)
def test_names_and_views(kind):
    frame = pd.DataFrame(X).add_prefix("x")
    model = kind(3).set_output(transform="pandas").fit(frame, Y)
    assert list(model.transform(frame)) == [f"x{column}" for column in model.get_support(indices=True)]
    views = {"noise": X[:, 8:], "signal": SIGNAL}
    assert {name: part.shape for name, part in kind(3).fit_transform(views, Y).items()} == {"signal": (300, 3)}
    with pytest.raises(lw.InputError, match="X has 40 feature"):
        kind(41).fit(X, Y)


@pytest.mark.parametrize("kind", [lw.SFSS, lw.RFS])
def test_new_rows_are_predicted(kind, tmp_path):
    lw.save(kind().fit(X[:200], np.c_[Y, first_rows(np.zeros((300, 1)))][:200]), tmp_path / "model")
    tags = lw.load(tmp_path / "model").predict(X[200:])
    assert f1(TRUTH[200:], tags[:, :4]) > 0.8
    assert not tags[:, 4].any()
    rows, classes = blobs()
    names = np.array(["cat", "dog", "owl", None])
    model = kind().fit(rows, names[reveal(classes, 20)])
    assert model.score(rows, names[classes]) == np.mean(model.predict(rows) == names[classes]) > 0.9


def test_limits_and_early_stops_are_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        lw.SFSS(max_iter=2).fit(X, Y)
    with pytest.raises(lw.InputError, match="FisherScore"):
        lw.SFSS().fit(sparse.eye_array(10_001), np.arange(10_001) % 2)
