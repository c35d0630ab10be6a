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
