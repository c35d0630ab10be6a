# What each part of TimesURL+'s recipe for long series adds, on the validation spans.
methods:
  no-signs: {like: timesurl-plus, params: {without: [signs]}}
  no-gains: {like: timesurl-plus, params: {without: [gains]}}
  no-mixing: {like: timesurl-plus, params: {without: [mixing]}}
  no-muon: {like: timesurl-plus, params: {without: [muon]}}
  no-season: {like: timesurl-plus, params: {without: [season]}}
  no-harmonics: {like: timesurl-plus, params: {seasons: false}}
  contrast: {like: timesurl-plus, params: {objective: contrast, max_length: 256}}
imputation:
  datasets: [ETTh1, ETTh2]
  methods: [timesurl-plus, no-signs, no-gains, no-mixing, no-muon, no-season, contrast, timesurl-plus-untrained]
  validation: true
forecasting:
  datasets: [ETTh1, ETTh2, Weather]
  methods: [timesurl-plus, no-signs, no-gains, no-harmonics, contrast, timesurl-plus-untrained]
  validation: true
anomaly:
  datasets: [KPI-7]
  methods: [timesurl-plus, no-signs, no-gains, contrast, timesurl-plus-untrained]
  validation: true
