# What each part of TimesURL+'s forecasting read-out adds, on the validation spans.
methods:
  no-seasons: {like: timesurl-plus, params: {seasons: false}}
  plain-ridge: {like: timesurl-plus, params: {residual_readout: false}}
forecasting:
  datasets: [ETTh1, ETTh2, ETTm1]
  methods: [timesurl-plus, no-seasons, plain-ridge, timesurl-plus-untrained, linear]
  validation: true
