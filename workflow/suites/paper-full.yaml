# Tables 1-5 and the transfer experiment, with three seeds and the published budget for every method.
seeds: [0, 1, 2]
classification:
  datasets: [UEA, UCR]
  methods: [
    timesurl, timesurl-plus, infots, ts2vec, tloss, tnc, tstcc, tst, dtw,
    untrained, timesurl-plus-untrained, minirocket,
  ]
imputation:
  datasets: [ETTh1, ETTh2, ETTm1]
  methods: [timesurl, timesurl-plus, infots, ts2vec, untrained, timesurl-plus-untrained, interpolation]
forecasting:
  datasets: [ETTh1, ETTh2, ETTm1, Electricity, Weather]
  methods: [
    timesurl, timesurl-plus, cost, ts2vec, tnc, informer, logtrans, nbeats, tcn,
    untrained, timesurl-plus-untrained, last-value, linear,
  ]
anomaly:
  datasets: [Yahoo, KPI]
  methods: [
    timesurl, timesurl-plus, ts2vec, spot, dspot, donut, sr,
    untrained, timesurl-plus-untrained, random,
  ]
ablation:
  datasets: [UEA]
transfer:
  sources: [CBF, CinCECGTorso]
  targets: [
    Adiac, ArrowHead, Beef, BeetleFly, BirdChicken, Car, CBF, ChlorineConcentration, CinCECGTorso, Coffee,
  ]
  methods: [timesurl, timesurl-plus, untrained, timesurl-plus-untrained]
