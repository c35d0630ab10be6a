# What each part of TimesURL+'s read-outs adds, on the validation spans.
methods:
  no-seasons: {like: timesurl-plus, params: {seasons: false}}
  protocol-readout: {like: timesurl-plus, params: {residual_readout: false}}
forecasting:
  datasets: [ETTh1, ETTh2, ETTm1]
  methods: [timesurl-plus, no-seasons, protocol-readout, timesurl-plus-untrained, linear]
  validation: true
imputation:
  datasets: [ETTh1]
  methods: [timesurl-plus, protocol-readout, timesurl-plus-untrained, interpolation]
  validation: true
anomaly:
  datasets: [KPI-7]
  methods: [timesurl-plus, protocol-readout, timesurl-plus-untrained, ts2vec]
  validation: true
