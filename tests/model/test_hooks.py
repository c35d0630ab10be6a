"""A small subclass changes the augmentation or the loss, and stays an ordinary estimator."""

import numpy as np
import pytest
import torch
from sklearn.base import clone

from timesurl import TimesURL
from timesurl.errors import InputError
from timesurl.methods.creating import create

X = np.random.default_rng(0).normal(size=(5, 12, 2))


class Shrunk(TimesURL):
    def __init__(self, weight=1.0, n_steps=2, **params):
        super().__init__(n_steps=n_steps, **params)
        self.weight = weight

    def contrast(self, z):
        assert (*z.shape[:2], z.shape[3]) == (2, len(X), 320)
        terms, size = super().contrast(z), z.float().square().mean()
        return terms | {"loss": terms["loss"] + self.weight * size, "size": size}


class Noisy(Shrunk):
    def __init__(self, noise=0.1, **params):
        super().__init__(**params)
        self.noise = noise

    def augment(self, x):
        return super().augment(x) + self.noise * torch.randn_like(x)


def test_a_changed_loss_is_what_is_minimised():
    plain, off, on = (model.fit(X) for model in (TimesURL(n_steps=2), Shrunk(0.0), Shrunk(50.0)))
    np.testing.assert_array_equal(off.transform(X), plain.transform(X))
    assert on.curves_["loss"][0] == pytest.approx(plain.curves_["loss"][0] + 50 * on.curves_["size"][0])
    assert on.curves_["size"][1] < off.curves_["size"][1]


def test_augmenting_in_place_leaves_the_first_view_alone():
    def vectors(augment):
        return type("Mine", (TimesURL,), {"augment": augment})(n_steps=2).fit(X).transform(X)

    np.testing.assert_array_equal(vectors(lambda _, x: x.neg_()), vectors(lambda _, x: -x))
    assert not np.allclose(vectors(lambda _, x: x), vectors(lambda _, x: -x))


def test_a_subclass_keeps_its_own_and_its_parents_parameters(tmp_path):
    given = {"noise": 0.3, "weight": 2.0, "mix_share": 0.2}
    model = clone(create(f"{__name__}.Noisy", given, seed=7, device="cpu")).set_params(batch_size=6)
    changed = given | {"n_steps": 2, "random_state": 7, "device": "cpu", "batch_size": 6}
    assert model.get_params() == TimesURL().get_params() | changed
    model.fit(X).save(tmp_path / "model")
    loaded = Noisy.load(tmp_path / "model", device="cpu")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))


@pytest.mark.parametrize(
    ("hook", "result"),
    [
        ("augment", lambda x: x[:, 1:]),
        ("augment", lambda x: None),
        ("contrast", lambda z: z.mean()),
        ("contrast", lambda z: {"loss": z.mean(dim=0)}),
    ],
)
def test_a_hook_that_returns_the_wrong_thing_is_named(hook, result):
    with pytest.raises(InputError, match=f"`{hook}` must return"):
        type("Mine", (TimesURL,), {hook: staticmethod(result)})(n_steps=1).fit(X)
