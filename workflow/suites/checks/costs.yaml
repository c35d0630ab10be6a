# A spread of shapes, on which `python -m benchmarks.costs fit` measures the numbers in the cost formulas.
classification:
  datasets: [ItalyPowerDemand, ERing, NATOPS, Adiac, Computers, ACSF1, Rock, PEMS-SF]
  methods: [timesurl, timesurl-plus, infots, ts2vec, tloss, tnc, tstcc, tst, dtw, minirocket]
forecasting:
  datasets: [ETTh2, ETTm1]
  methods: [cost, informer, logtrans, nbeats, tcn]
  only: {cost: [ETTh2], logtrans: [ETTh2], nbeats: [ETTm1], tcn: [ETTm1]}
  horizons: [24, 720]
anomaly: {datasets: [KPI-7], methods: [spot, dspot, donut, sr]}
