"""A vector for each series, from series in the user's units."""

from typing import Any, Self

import numpy as np

from timesurl.methods.classification.minirocket import MiniRocketFeatures
from timesurl.methods.fitted import FittedMethod, Pretrained
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.interfaces import checked
from timesurl.tasks.labelled_view import LabelledView, takes_flat_rows
from timesurl.tasks.state import stored

TASK = "classification"


@stored
class EncoderVectors:
    """The vectors of a fitted encoder, which is kept as its checkpoint or else as its plain state."""

    kept: Pretrained | FittedMethod
    view: LabelledView

    @classmethod
    def pretrain(cls, spec: MethodSpec, encoder: Any, X: np.ndarray) -> Self:
        """Fit a new encoder, which `spec` made, as a suite does."""
        any_length = getattr(encoder, "takes_any_length", not takes_flat_rows(encoder))
        view = LabelledView.of(X, length=None if any_length else X.shape[1])
        encoder.fit(view.shown_to(encoder, X))
        if hasattr(encoder, "save") or not hasattr(encoder, "get_state"):
            return cls(Pretrained.of(spec, encoder), view)
        kept = FittedMethod(spec, TASK, {}, state=encoder.get_state())
        kept.method = encoder
        return cls(kept, view)

    @classmethod
    def of_checkpoint(cls, spec: MethodSpec, encoder: Any) -> Self:
        """An encoder that the user pretrained knows the user's units, so nothing is standardised for it."""
        return cls(Pretrained.of(spec, encoder), LabelledView(statistics=None))

    @property
    def encoder(self) -> Any:
        return self.kept.encoder if isinstance(self.kept, Pretrained) else self.kept.method

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels) -> (series, features)."""
        vectors = self.encoder.transform(self.view.shown_to(self.encoder, X))
        return checked(vectors, (len(X), None), "transform")


@stored
class MiniRocketVectors:
    """MiniRocket's features of the standardised series."""

    rocket: MiniRocketFeatures
    view: LabelledView

    @classmethod
    def fit(cls, X: np.ndarray, seed: int) -> Self:
        view = LabelledView.of(X)
        return cls(MiniRocketFeatures.fit(view.shown_to(MiniRocketFeatures, X), seed % 2**31), view)

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels) -> (series, features)."""
        return self.rocket.transform(self.view.shown_to(MiniRocketFeatures, X))
