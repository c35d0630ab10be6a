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
