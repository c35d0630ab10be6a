# The built-in methods, defined as a suite's own are. docs/own-method.md explains the keys, and
# `python -m benchmarks.costs fit` measures the numbers in the cost formulas.
timesurl:
  label: TimesURL
  role: paper
  class: timesurl.TimesURL
  gpu: true
  long_series_params: {max_length: 256}
  cost: &timesurl
    let: {window: "min(length, max_length)", rows: batch_size * window}
    steps: 200 if series * length * channels <= 100000 else 600
    step: 0.014 + 2.3e-05 * rows + 2.5e-08 * rows * window + 5e-08 * rows * channels
    fixed: 0.1 + 2e-08 * series * length * channels
    score: 7e-06 * encoded + 1.2e-08 * points * channels
    memory_mb: 700 + 0.06 * rows
    checkpoint_mb: 2.6
    pretrains: true
timesurl-no-mixing:
  label: w/o Frequency Mixing
  role: ablation
  removes: frequency mixing
  like: timesurl
  params: {mix_share: 0.0}
timesurl-no-instance-universum:
  label: w/o Instance Universum
  role: ablation
  removes: instance Universums
  like: timesurl
  params: {instance_universum: false}
timesurl-no-temporal-universum:
  label: w/o Temporal Universum
  role: ablation
  removes: temporal Universums
  like: timesurl
  params: {temporal_universum: false}
timesurl-no-universum:
  label: w/o Double Universum
  role: ablation
  removes: the double Universums
  like: timesurl
  params: {instance_universum: false, temporal_universum: false}
timesurl-no-reconstruction:
  label: w/o Time Reconstruction
  role: ablation
  removes: reconstruction
  like: timesurl
  params: {reconstruction_weight: 0.0}
timesurl-plus:
  label: TimesURL+
  role: addition
  class: timesurl.TimesURLPlus
  gpu: true
  task_params: &objectives  # "both" gives the same scores, and trains a network that the task does not read
    imputation: {objective: hidden-cells}
    forecasting: {objective: next-steps}
    anomaly: {objective: next-steps}
  cost: &plus
    let:
      window: min(length, max_length)
      rows: batch_size * window
      sample: min(series * ceil(length / window), 1000) * window
      long: task in ('imputation', 'forecasting', 'anomaly')
      values: series * length * (targets if task == 'forecasting' else channels)
    steps: >-
      min(max(values // 20, 200), 3000) if task in ('forecasting', 'anomaly')
      else (200 if values <= 100000 else 600) * (15 if long else 1)
    step: >-
      0.0018 * batch_size + 2e-05 * channels * batch_size if task == 'imputation' else 0.001 * batch_size if long
      else 0.013 + 1.9e-05 * rows + 2.1e-08 * rows * window + 2e-08 * rows * channels
    fixed: 0.5 + 1.5e-05 * sample * (not long) + 4e-08 * values
    score: 1.4e-05 * encoded * (targets if task == 'forecasting' else 1) + 2e-08 * points * channels
    memory_mb: 1000 + (6e-05 * values if long else 0.07 * rows + 1e-05 * values)
    checkpoint_mb: 2.5 if long else 10
    pretrains: true
auto:
  label: Auto
  role: addition
  task_classes:
    classification: timesurl.methods.classification.auto.AutoClassifier
    forecasting: timesurl.methods.forecasting.auto.AutoForecaster
    imputation: timesurl.methods.imputation.auto.AutoImputer
    anomaly: timesurl.methods.detection.auto.AutoDetector
  gpu: true
  cost:
    let:
      window: min(length, 3000)
      rows: 8 * window
      sample: min(series * ceil(length / window), 1000) * window
      values: series * length * channels
      landmarks: min(series, 1500)
      labelled: task not in ('imputation', 'forecasting', 'anomaly')
    steps: >-
      (200 if values <= 100000 else 600) if labelled
      else min(length // 3, 9000, 2500 * channels) if task == 'imputation' and length >= 3000 and channels <= 32
      else 0
    step: 0.013 + 1.9e-05 * rows + 2.1e-08 * rows * window + 2e-08 * rows * channels if labelled else 0.016
    fixed: >-
      1.5 + 1.5e-05 * sample + 2e-06 * series * length + 1e-09 * landmarks ** 3 + 9e-07 * series * landmarks if labelled
      else 5 + 2.5e-03 * points * targets if task == 'forecasting'
      else 3 + 0.3 * channels if task == 'imputation'
      else 3 + series * (0.5 + 1e-04 * min(length, 20000)) + 2e-05 * series * length
    score: 1.6e-05 * points + 2e-06 * points * channels * (task == 'imputation')
    memory_mb: >-
      1000 + 0.07 * rows + 1e-05 * values + 0.35 * (series + test_series) if labelled
      else 900 + 0.015 * points * targets if task == 'forecasting' else 1200
    direct: true

ts2vec:
  label: TS2Vec
  role: paper
  class: baselines.ts2vec.TS2Vec
  gpu: true
  long_series_params: {max_length: 256}
  cost:
    <<: *timesurl
    step: 0.013 + 2.1e-05 * rows + 2.1e-08 * rows * window + 1e-08 * rows * channels

timesurl-released:
  label: TimesURL as released
  role: variant
  published_as: TimesURL
  class: baselines.timesurl_released.ReleasedTimesURL
  gpu: true
  cost:
    <<: *timesurl
    steps: 200 if series * length * (channels + 1) <= 100000 else 600
    step: 0.04 + 6e-05 * rows + 2e-07 * rows * window + 2e-07 * rows * channels
    memory_mb: 700 + 0.2 * rows + 0.0003 * rows * window
timesurl-tuned:
  label: TimesURL tuned
  role: variant
  published_as: TimesURL
  like: timesurl
  grid: &grid {batch_size: [8, 32], learning_rate: [0.001, 0.00001]}
  select: validation
timesurl-oracle:
  label: TimesURL oracle
  role: oracle
  published_as: TimesURL
  like: timesurl
  grid: *grid
  select: test
ts2vec-oracle:
  label: TS2Vec oracle
  role: oracle
  published_as: TS2Vec
  like: ts2vec
  grid: *grid
  select: test

infots:
  label: InfoTS
  role: paper
  class: baselines.infots.InfoTS
  gpu: true
  long_series_params: {max_length: 256}
  cost:
    let:
      window: min(length, max_length)
      windows: series * ceil(length / window)
      batch: min(batch_size, windows)
      rows: batch * window
    steps: min(n_epochs * (windows // batch), max_steps)
    step: 0.024 + 2.5e-05 * rows + 7.6e-06 * rows * (window > 1024) + 1.5e-07 * rows * channels
    fixed: 0.02 + 3.1e-08 * series * length * channels
    score: 8.4e-06 * encoded + 9.5e-09 * points * channels
    memory_mb: 700 + 0.02 * rows + 8e-05 * rows * channels
    checkpoint_mb: 2.5
    pretrains: true
tloss:
  label: T-Loss
  role: paper
  class: baselines.tloss.TLoss
  gpu: true
  cost:
    let:
      window: min(length, max_length)
      rows: min(batch_size, series) * (2 + (n_negatives or (10 if channels == 1 else 20))) * window
    steps: 1500
    step: 0.01 + 2.6e-06 * rows + 3.9e-09 * rows * channels
    fixed: 0.02 + 2.2e-08 * series * length * channels
    score: 3.7e-06 * encoded + 1.3e-08 * points * channels
    memory_mb: 700 + 0.008 * rows + 2e-05 * rows * channels
    checkpoint_mb: 1
    pretrains: true
tnc:
  label: TNC
  role: paper
  class: baselines.tnc.TNC
  gpu: true
  cost:
    let:
      span: window or max(2, min(length // 10, 50))
      rows: batch_size * (1 + 2 * n_samples) * span
    steps: n_epochs * max(n_anchors * series, batch_size) // batch_size
    step: 0.013 + 7.5e-06 * rows + 9.7e-07 * batch_size * channels * span
    fixed: 0.02 + 8.1e-08 * series * length * channels
    score: 7.9e-06 * encoded + 1.2e-08 * points * channels
    memory_mb: 700 + 0.05 * rows
    checkpoint_mb: 2.6
    pretrains: true
tstcc:
  label: TS-TCC
  role: paper
  class: baselines.tstcc.TSTCC
  gpu: true
  cost:
    let:
      batch: min(series, batch_size or (128 if channels == 1 else 8))
      rows: batch * length
    steps: n_epochs * (series // batch)
    step: 0.028 + 5.8e-06 * rows + 5.2e-11 * rows * length + 1.4e-08 * rows * channels
    fixed: 0.03 + 1.5e-08 * series * length * channels
    score: 1.5e-06 * encoded + 1.1e-08 * points * channels
    memory_mb: 700 + 0.012 * rows
    checkpoint_mb: 1
    pretrains: true
tst:
  label: TST
  role: paper
  class: baselines.tst.TST
  gpu: true
  cost:
    let:
      window: ceil(length / ceil(length / max_length))
      batch: min(batch_size, series)
      rows: batch * window
      read: points * window / length
    steps: n_epochs * series // batch
    step: 0.018 + 4.8e-05 * rows + 5.2e-08 * rows * window + 1.3e-07 * rows * channels
    fixed: 0.03 + 8.5e-09 * series * length * channels
    score: 3.4e-05 * read + 2.1e-08 * read * window + 7.8e-09 * points * channels
    memory_mb: 700 + 0.08 * rows + 6e-05 * rows * channels
    checkpoint_mb: 7
    pretrains: true
cost:
  label: CoST
  role: paper
  class: baselines.cost.CoST
  gpu: true
  cost:
    let: {window: "min(length, max_length)", rows: batch_size * window}
    steps: 200 if series * length * channels <= 100000 else 600
    step: 0.1 + 6.5e-05 * rows
    score: 1.4e-05 * points * (window if task == 'forecasting' else 3)
    memory_mb: 1500 + 0.12 * rows
    checkpoint_mb: 100
    pretrains: true
dtw:
  label: DTW
  role: paper
  published_as: 1NN-DTW (tsml)  # the paper's own column has wrong cells
  class: baselines.dtw.DTW
  gpu: false
  deterministic: true
  cost:
    let: {cells: series * test_series * length ** 2}  # it skips more of them where classes differ clearly
    score: 0.5 + 1.5e-11 * cells * (channels + 3)
    memory_mb: 500 + 1.2e-05 * series * length * channels
    direct: true

informer:
  label: Informer
  role: paper
  class: baselines.informer.Informer
  gpu: true
  per_horizon: true
  dataset_params:  # horizon: [input length, start length]. The class's default is ETTh1's.
    ETTh2: {lengths: {"24": [48, 48], "48": [96, 96], "168": [336, 336], "336": [336, 168], "720": [336, 336]}}
    ETTm1: {lengths: {"48": [96, 48], "672": [384, 384]}}
    Electricity: {lengths: {"24": [48, 48], "48": [96, 48], "720": [336, 336]}}
    Weather: {lengths: {"48": [720, 168], "168": [168, 168], "336": [336, 336], "720": [720, 336]}}
  cost:
    let:
      read: entry(lengths or {48:[720, 168], 720:[720, 336]}, horizon)
      encoder: read[0] * (width / 512) ** 2
      decoder: (read[1] + horizon) * (width / 512) ** 2
      origins: max(1, points // 5 - horizon)
    steps: max_epochs * (max(1, length - read[0] - horizon) // batch_size)
    step: 0.1 + 0.00015 * batch_size * encoder + 6e-05 * batch_size * decoder
    score: 4.5e-05 * origins * encoder + 2e-05 * origins * decoder
    memory_mb: 900 + 0.1 * batch_size * (read[0] + read[1] + horizon)
    direct: true
logtrans:
  label: LogTrans
  role: paper
  class: baselines.logtrans.LogTrans
  gpu: true
  per_horizon: true
  cost:
    let:
      size: (lookback + horizon) * (width / 256) ** 2
      origins: max(1, points // 5 - horizon)
    steps: max_epochs * epoch_steps
    step: 0.02 + 0.00012 * batch_size * size
    fixed: 6.2e-05 * 256 * (n_steps // epoch_steps if n_steps else max_epochs) * size  # validation
    score: 6.2e-05 * origins * size
    memory_mb: 1300 + 0.12 * batch_size * (lookback + horizon)
    direct: true
nbeats:
  label: N-BEATS
  role: paper
  class: baselines.nbeats.NBeats
  gpu: true
  per_horizon: true
  cost:
    steps: min(max_epochs, 20) * (length // batch_size)  # it usually stops early
    step: 0.002 + 5e-08 * batch_size * targets * (lookback + horizon)
    score: 0.5 + 6.5e-09 * points * (lookback + horizon)
    memory_mb: 900
    direct: true
tcn:
  label: TCN
  role: paper
  class: baselines.tcn.TCN
  gpu: true
  per_horizon: true
  cost:
    steps: min(max_epochs, 30) * (length // batch_size)  # it usually stops early
    step: 0.01 + 1.8e-06 * batch_size * lookback
    score: 0.1 + 2e-07 * points * lookback
    memory_mb: 1000
    direct: true

spot:
  label: SPOT
  role: paper
  class: baselines.spot.SPOT
  gpu: false
  deterministic: true
  cost: &light {score: 1e-06 * points, memory_mb: 600, direct: true}
dspot: {label: DSPOT, role: paper, class: baselines.spot.DSPOT, gpu: false, deterministic: true, cost: *light}
donut:
  label: DONUT
  role: paper
  class: baselines.donut.Donut
  gpu: true
  cost:  # it trains once for each series
    steps: n_epochs * max(1, 0.7 * length // batch_size)
    step: 0.0045 * series
    score: 0.00025 * points
    memory_mb: 900
    direct: true
sr:
  label: SR
  role: paper
  class: baselines.sr.SpectralResidual
  gpu: false
  deterministic: true
  dataset_params: {Yahoo: {window: 64}}
  cost: {score: 1.5e-08 * points * window, memory_mb: 600, direct: true}

chronos-2:
  label: Chronos-2
  role: pretrained
  class: baselines.chronos.Chronos2
  extra: chronos
  weights: model
  gpu: true
  deterministic: true
  per_horizon: true
  cost:  # a token is 16 steps of one channel
    let: {origins: "max(1, points // 5 - horizon)"}
    fixed: 10
    score: >-
      0.001 * (origins * targets * (lookback + horizon + 16) / 16 if task == 'forecasting'
      else (series + test_series) * channels * (length / 16 + 3))
    memory_mb: 2500 + 0.01 * (series + test_series) * channels * (task != 'forecasting')
chronos-bolt:
  label: Chronos-Bolt
  role: pretrained
  class: baselines.chronos.ChronosBolt
  extra: chronos
  weights: model
  gpu: true
  deterministic: true
  per_horizon: true
  cost:
    let: {origins: "max(1, points // 5 - horizon)"}
    fixed: 10
    score: >-
      0.00025 * (origins * targets * ceil(horizon / 64) * (lookback / 16 + 1) if task == 'forecasting'
      else (series + test_series) * channels * (length / 16 + 2))
    memory_mb: 2000 + 0.007 * (series + test_series) * channels * (task != 'forecasting')

untrained:
  label: Untrained
  role: control
  class: timesurl.TimesURL
  gpu: true
  params: {n_steps: 0}
  cost: *timesurl
timesurl-plus-untrained:
  label: TimesURL+ untrained
  role: control
  class: timesurl.TimesURLPlus
  gpu: true
  params: {n_steps: 0}
  task_params: *objectives
  cost: *plus
minirocket:
  label: MiniRocket
  role: control
  class: baselines.minirocket.MiniRocket
  gpu: false
  cost:
    fixed: 1 + 2e-06 * series * length + 2.5e-10 * min(series, 10000) ** 3 + 6e-07 * series * min(series, 10000) + 0.07 * series * (series > 10000)
    score: 2e-06 * test_series * length + 0.0002 * test_series
    memory_mb: 900 + 0.3 * series + 0.12 * test_series
    direct: true
multirocket-hydra:
  label: MultiRocket-Hydra
  role: control
  class: baselines.multirocket.MultiRocketHydra
  gpu: false
  cost:
    fixed: 5 + 5e-05 * series * length + 2.5e-10 * series ** 3 + 4e-06 * series ** 2
    score: 5e-05 * test_series * length + 0.002 * test_series
    memory_mb: 1200 + 2 * series + test_series
    direct: true
raw:
  label: Raw values
  role: control
  class: baselines.raw.RawValues
  gpu: false
  deterministic: true
  cost: {fixed: 0.1, memory_mb: 600}
last-value:
  label: Last value
  role: control
  class: baselines.controls.LastValue
  gpu: false
  deterministic: true
  cost: &trivial {fixed: 0.5, memory_mb: 600, direct: true}
seasonal-naive:
  label: Seasonal naive
  role: control
  class: baselines.seasonal.SeasonalNaive
  gpu: false
  deterministic: true
  dataset_params: {ETTh1: &hourly {period: 24}, ETTh2: *hourly, ETTm1: {period: 96}, Electricity: *hourly, Weather: *hourly}
  cost: *trivial
linear:
  label: Linear
  role: control
  class: baselines.controls.Linear
  gpu: false
  deterministic: true
  cost: {fixed: 0.5 + 1e-04 * points * targets, memory_mb: 600, direct: true}
interpolation:
  label: Interpolation
  role: control
  class: baselines.controls.Interpolation
  gpu: false
  deterministic: true
  cost: *trivial
random: {label: Random, role: control, class: baselines.controls.Random, gpu: false, cost: *trivial}

# Methods of `auto` in classification.
minirocket-kernel-ridge:
  label: MiniRocket with a kernel ridge
  role: control
  task_classes: &kernel_ridge {classification: timesurl.methods.classification.auto.AutoClassifier}
  params: {features: [minirocket]}
  gpu: false
  cost:
    let: {landmarks: "min(series, 1500)"}
    fixed: 1 + 2e-06 * series * length + 5e-10 * landmarks ** 3 + 6e-07 * series * landmarks
    score: 2e-06 * test_series * length + 0.0002 * test_series
    memory_mb: 900 + 0.3 * series + 0.3 * test_series
    direct: true
timesurl-plus-kernel-ridge:
  label: TimesURL+ with a kernel ridge
  role: control
  task_classes: *kernel_ridge
  params: {features: [timesurl-plus]}
  gpu: true
  cost:
    let:
      window: min(length, 3000)
      rows: 8 * window
      sample: min(series * ceil(length / window), 1000) * window
      values: series * length * channels
      landmarks: min(series, 1500)
    steps: 200 if values <= 100000 else 600
    step: 0.013 + 1.9e-05 * rows + 2.1e-08 * rows * window + 2e-08 * rows * channels
    fixed: 0.5 + 1.5e-05 * sample + 4e-08 * values + 5e-10 * landmarks ** 3 + 3e-07 * series * landmarks
    score: 1.4e-05 * points + 2e-08 * points * channels
    memory_mb: 1000 + 0.07 * rows + 1e-05 * values + 0.05 * (series + test_series)
    direct: true

# Methods of `auto` in forecasting.
ets:
  label: ETS
  role: control
  class: timesurl.methods.forecasting.smoothing.ExponentialSmoothing
  gpu: false
  deterministic: true
  cost: &classical {fixed: 2 + 4e-05 * points * targets, memory_mb: 700, direct: true}
theta:
  label: Theta
  role: control
  class: timesurl.methods.forecasting.smoothing.Theta
  gpu: false
  deterministic: true
  cost: *classical
autoregression:
  label: Autoregression
  role: control
  class: timesurl.methods.forecasting.autoregressive.AutoregressiveForecaster
  gpu: false
  deterministic: true
  cost: *classical
autoregression-plus:
  label: Autoregression with TimesURL+
  role: addition
  class: timesurl.methods.forecasting.autoregressive.CorrectedForecaster
  gpu: true
  cost: {fixed: 8 + 4e-04 * points * targets, memory_mb: 1200, direct: true}

# Methods of `auto` in imputation.
seasonal:
  label: Seasonal interpolation
  role: control
  class: timesurl.methods.imputation.classical.SeasonalImputer
  gpu: false
  cost: &gap-rules {fixed: 0.5 + 0.1 * channels, score: 1e-06 * points * channels, memory_mb: 600, direct: true}
gap-regression:
  label: Gap regression
  role: addition
  class: timesurl.methods.imputation.classical.GapRegression
  gpu: false
  cost: *gap-rules
gap-regression-plus:
  label: Gap regression+
  role: addition
  class: timesurl.methods.imputation.classical.GapRegressionPlus
  gpu: true
  cost:
    steps: min(max(channels * min(length, 6000) // 100, 30), 1000)
    step: 0.02
    fixed: 3 + 0.3 * channels
    score: 1.5e-05 * points * channels
    memory_mb: 1200
    direct: true

# Methods of `auto` in anomaly detection.
chart:
  label: Control chart
  role: addition
  class: timesurl.methods.detection.chart.Chart
  gpu: false
  deterministic: true
  cost: &chart {fixed: 0.5 + 2e-05 * series * length, score: 2e-06 * points, memory_mb: 700, direct: true}
chart-ridge:
  label: Control chart with a ridge
  role: addition
  class: timesurl.methods.detection.chart.RidgeChart
  gpu: false
  deterministic: true
  cost: *chart
chart-plus:
  label: Control chart with TimesURL+
  role: addition
  class: timesurl.methods.detection.chart.EncoderChart
  gpu: true
  cost:  # it pretrains once for each series
    fixed: 3 + series * (0.5 + 1e-04 * min(length, 20000)) + 2e-05 * series * length
    score: 2e-05 * points
    memory_mb: 1200
    direct: true
