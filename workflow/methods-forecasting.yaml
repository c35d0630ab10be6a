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
