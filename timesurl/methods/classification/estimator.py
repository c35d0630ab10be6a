"""What scikit-learn asks of a classifier, without its import."""

from typing import Any

from timesurl.tasks.estimator import Estimator


class ClassifierEstimator(Estimator):
    """scikit-learn stratifies its folds for such an estimator, and lets its scorers read probabilities."""

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.target_tags.required = True
        tags.input_tags.three_d_array = True
        return tags
