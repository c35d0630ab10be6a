"""Cross-validate a classifier, and a pretrained encoder with a model of your own, on a built-in data set."""

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from timesurl import Classifier, TimesURL, load_dataset

data = load_dataset("ItalyPowerDemand")  # a day of demand is from summer or from winter; it needs no download

# A short pretraining keeps the example quick. Leave `n_steps` out for the full one.
models = {
    "Classifier": Classifier(n_steps=20),
    "TimesURL and a logistic regression": make_pipeline(TimesURL(n_steps=20), LogisticRegression()),
}
for name, model in models.items():
    accuracies = cross_val_score(model, data.train, data.train_labels, cv=3)
    print(f"Accuracy of {name}: {accuracies.mean():.2f}")
