# The encoders and controls on the tasks beside classification, with one seed.
forecasting:
  datasets: [ETTh1, ETTh2, ETTm1]
  methods: [timesurl, timesurl-plus, ts2vec, untrained, timesurl-plus-untrained, last-value, linear]
imputation:
  datasets: [ETTh1, ETTh2, ETTm1]
  methods: [timesurl, timesurl-plus, ts2vec, untrained, timesurl-plus-untrained, interpolation]
anomaly:
  datasets: [KPI-7, Yahoo]
  methods: [timesurl, timesurl-plus, ts2vec, untrained, timesurl-plus-untrained, random]
transfer:
  sources: [CBF, CinCECGTorso]
  targets: [
    Adiac, ArrowHead, Beef, BeetleFly, BirdChicken, Car, CBF, ChlorineConcentration, CinCECGTorso, Coffee,
  ]
