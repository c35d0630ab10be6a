# The built-in methods, defined exactly as a suite's own are. `cost` only sizes jobs.
timesurl:
  label: TimesURL
  role: paper
  class: timesurl.TimesURL
  long_series_params: {max_length: 256}
  cost: {fixed: 2, window: 1.7e-4, window_squared: 1.7e-7, every: 1.0e-5, pretrains: true}
timesurl-no-mixing: {label: w/o Frequency Mixing, role: ablation, removes: frequency mixing, like: timesurl, params: {mix_share: 0.0}}
timesurl-no-instance-universum: {label: w/o Instance Universum, role: ablation, removes: instance Universums, like: timesurl, params: {instance_universum: false}}
timesurl-no-temporal-universum: {label: w/o Temporal Universum, role: ablation, removes: temporal Universums, like: timesurl, params: {temporal_universum: false}}
timesurl-no-universum: {label: w/o Double Universum, role: ablation, removes: the double Universums, like: timesurl, params: {instance_universum: false, temporal_universum: false}}
timesurl-no-reconstruction: {label: w/o Time Reconstruction, role: ablation, removes: reconstruction, like: timesurl, params: {reconstruction_weight: 0.0}}
timesurl-plus:
  label: TimesURL+
  role: addition
  class: timesurl.TimesURLPlus
  long_series_params: {max_length: 256}
  cost: {fixed: 3, window: 1.5e-4, window_squared: 1.2e-7, every: 2.0e-5, pretrains: true}

ts2vec:
  label: TS2Vec
  role: paper
  class: baselines.ts2vec.TS2Vec
  long_series_params: {max_length: 256}
  cost: {fixed: 2, window: 1.5e-4, window_squared: 1.2e-7, every: 1.0e-5, pretrains: true}
infots:
  label: InfoTS
  role: paper
  class: baselines.infots.InfoTS
  long_series_params: {max_length: 256}
  cost: {fixed: 10, train: 1.0e-2, memory_mb: 8000, every: 1.0e-5, steps: 1000, pretrains: true}
tloss:
  label: T-Loss
  role: paper
  class: baselines.tloss.TLoss
  cost: {fixed: 30, window: 8.0e-4, every: 1.0e-5, steps: 1500, pretrains: true}
tnc:
  label: TNC
  role: paper
  class: baselines.tnc.TNC
  cost: {fixed: 20, train: 5.0e-3, every: 1.0e-5, steps: 1500, pretrains: true}
tstcc:
  label: TS-TCC
  role: paper
  class: baselines.tstcc.TSTCC
  cost: {fixed: 5, train: 1.0e-3, every: 1.0e-5, steps: 300, pretrains: true}
tst:
  label: TST
  role: paper
  class: baselines.tst.TST
  cost: {fixed: 10, train: 3.5e-2, memory_mb: 8000, every: 3.0e-5, steps: 1000, pretrains: true}
cost:
  label: CoST
  role: paper
  class: baselines.cost.CoST
  cost: {fixed: 300, every: 2.0e-3, memory_mb: 6000, steps: 200, pretrains: true}
dtw: {label: DTW, role: paper, published_as: 1NN-DTW (tsml), class: baselines.dtw.DTW, deterministic: true, cost: {fixed: 2, pairs: 4.0e-9}}

informer:
  label: Informer
  role: paper
  class: baselines.informer.Informer
  per_horizon: true
  dataset_params:  # horizon: [input length, start length]. The class's default is ETTh1's.
    ETTh2: {lengths: {"24": [48, 48], "48": [96, 96], "168": [336, 336], "336": [336, 168], "720": [336, 336]}}
    ETTm1: {lengths: {"48": [96, 48], "672": [384, 384]}}
    Electricity: {lengths: {"24": [48, 48], "48": [96, 48], "720": [336, 336]}}
    Weather: {lengths: {"48": [720, 168], "168": [168, 168], "336": [336, 336], "720": [720, 336]}}
  cost: {fixed: 10, train: 0.9, memory_mb: 8000, steps: 1500}
logtrans: {label: LogTrans, role: paper, class: baselines.logtrans.LogTrans, per_horizon: true, cost: {fixed: 700, steps: 1200}}
nbeats: {label: N-BEATS, role: paper, class: baselines.nbeats.NBeats, per_horizon: true, cost: {fixed: 5, train: 3.0e-3, steps: 3000}}
tcn: {label: TCN, role: paper, class: baselines.tcn.TCN, per_horizon: true, cost: {fixed: 10, train: 7.0e-3, steps: 3000}}

spot: {label: SPOT, role: paper, class: baselines.spot.SPOT, deterministic: true, cost: {every: 3.0e-6}}
dspot: {label: DSPOT, role: paper, class: baselines.spot.DSPOT, deterministic: true, cost: {every: 3.0e-6}}
donut: {label: DONUT, role: paper, class: baselines.donut.Donut, cost: {train: 3.0e-3, every: 1.0e-4, steps: 5000}}
sr:
  label: SR
  role: paper
  class: baselines.sr.SpectralResidual
  deterministic: true
  dataset_params: {Yahoo: {window: 64}}
  cost: {every: 1.0e-4}

untrained: {label: Untrained, role: control, class: timesurl.TimesURL, params: {n_steps: 0}, cost: {every: 1.0e-5}}
timesurl-plus-untrained:
  label: TimesURL+ untrained
  role: control
  class: timesurl.TimesURLPlus
  params: {n_steps: 0}
  long_series_params: {max_length: 256}
  cost: {every: 3.0e-5}
minirocket: {label: MiniRocket, role: control, class: baselines.minirocket.MiniRocket, cost: {fixed: 2, every: 1.0e-5}}
last-value: {label: Last value, role: control, class: baselines.controls.LastValue, deterministic: true, cost: {fixed: 0.1}}
linear: {label: Linear, role: control, class: baselines.controls.Linear, deterministic: true, cost: {fixed: 0.5}}
interpolation: {label: Interpolation, role: control, class: baselines.controls.Interpolation, deterministic: true, cost: {fixed: 0.1}}
random: {label: Random, role: control, class: baselines.controls.Random, cost: {every: 2.0e-5}}
