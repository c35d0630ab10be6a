# Everything in Tables 1-5 and the transfer experiment, with the controls.
seeds: [0, 1, 2]
classification:
  datasets: [UEA, UCR]
  methods: [timesurl, infots, ts2vec, tloss, tnc, tstcc, tst, dtw, untrained, minirocket]
imputation:
  datasets: [ETTh1, ETTh2, ETTm1]
  methods: [timesurl, infots, ts2vec, untrained, interpolation]
forecasting:
  datasets: [ETTh1, ETTh2, ETTm1, Electricity, Weather]
  methods: [timesurl, cost, ts2vec, tnc, informer, logtrans, nbeats, tcn, untrained, last-value, linear]
anomaly:
  datasets: [Yahoo, KPI]
  methods: [timesurl, ts2vec, spot, dspot, donut, sr, untrained, random]
ablation:
  datasets: [UEA]
transfer:
  sources: [CBF, CinCECGTorso]
  targets: [
    Adiac, ArrowHead, Beef, BeetleFly, BirdChicken, Car, CBF, ChlorineConcentration, CinCECGTorso, Coffee,
  ]
  methods: [timesurl, untrained]
