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
