"""Detectors of anomalies: control charts, `auto`, and what applies any detector to a channel."""
