"""Classifiers of whole series: `auto`, its parts, and any method in the form that a saved model keeps."""
