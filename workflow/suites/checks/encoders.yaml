# The representation-learning baselines at their default settings, to compare with their published figures.
methods:
  infots-200: {class: baselines.infots.InfoTS, params: {n_steps: 200}}  # shows what the longer budget costs
classification:
  datasets: [ItalyPowerDemand, SonyAIBORobotSurface1, MoteStrain, TwoLeadECG, ERing, RacketSports]
  methods: [infots, infots-200, tloss, tnc, tstcc, tst]
forecasting: {datasets: [ETTh1], methods: [cost, tnc], horizons: [24]}
imputation: {datasets: [ETTh1], methods: [infots, interpolation]}
