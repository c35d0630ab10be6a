# Every table in miniature, on real data that ship inside aeon. The budgets are too small to rank methods.
extends: paper-full
seeds: [0]
methods:
  timesurl: {params: {n_steps: 40}}
  timesurl-plus: {params: {n_steps: 40}}
  ts2vec: {params: {n_steps: 40}}
  infots: {params: {n_steps: 10, batch_size: 8}, long_series_params: {max_length: 96}}
  tloss: {params: {n_steps: 15}}
  tnc: {params: {n_steps: 15}}
  tstcc: {params: {n_steps: 10}}
  tst: {params: {n_steps: 10, batch_size: 16}}
  cost: {params: {n_steps: 5, batch_size: 16, max_length: 49}}
  informer:
    params: {n_steps: 60, width: 32, n_heads: 2, feed_forward: 64, learning_rate: 0.003, lengths: {"24": [48, 24]}}
  logtrans: {params: {n_steps: 60, width: 32, n_heads: 2, lookback: 48, learning_rate: 0.003}}
  nbeats: {params: {n_steps: 100, lookback: 200}}
  tcn: {params: {n_steps: 60, lookback: 64, batch_size: 32}}
  donut: {params: {n_steps: 300, n_samples: 32}}
classification: {datasets: [BasicMotions, JapaneseVowels, GunPoint, ItalyPowerDemand, ArrowHead]}
imputation: {datasets: [Daphnet]}
forecasting: {datasets: [Daphnet]}
anomaly: {datasets: [KDD-135]}
ablation: {datasets: [BasicMotions, JapaneseVowels]}
transfer: {sources: [GunPoint], targets: [ItalyPowerDemand, ArrowHead]}
