"""TimesURL+: its estimator, its network and its read-outs."""
