# Pretrained models and stronger controls. The Chronos models need the optional extra `chronos`.
extends: dev
seeds: [0]
reuse: [reference]
methods:  # every test origin is forecast, so a quarter of the default context keeps this within a core-hour
  chronos-2: &shorter {task_params: {forecasting: {lookback: 512}}}
  chronos-bolt: *shorter
classification:
  methods: [timesurl, timesurl-plus, ts2vec, chronos-2, chronos-bolt, minirocket, multirocket-hydra]
forecasting:
  datasets: [ETTh1, ETTh2]
  methods: [timesurl, timesurl-plus, ts2vec, chronos-2, chronos-bolt, last-value, seasonal-naive, linear]
