"""The encoder, its losses and trainer, and the estimators built from them."""
