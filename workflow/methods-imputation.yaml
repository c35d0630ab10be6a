seasonal:
  label: Seasonal interpolation
  role: control
  class: timesurl.methods.imputation.classical.SeasonalImputer
  gpu: false
  cost: &gap-rules {fixed: 0.5 + 0.2 * channels, score: 2e-06 * points * channels, memory_mb: 600, direct: true}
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
  cost: *gap-rules
