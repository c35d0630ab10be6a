# The reference run: every table, on part of the paper's data.
reuse: [reference]  # its committed records; without this line, every cell is computed again
methods:
  infots: &once {max_seeds: 1}
  cost: *once
  tnc: *once
  informer: {max_seeds: 1, cap_hours: 0.25}  # in full, it takes over twenty core-hours
  logtrans: *once
  nbeats: *once
  tcn: *once
  untrained: *once
classification:
  datasets: [  # 10 of UEA's 30 and 64 of UCR's 128, none longer than 1,024
    AtrialFibrillation, BasicMotions, Epilepsy, ERing, Handwriting, JapaneseVowels, Libras, LSST, NATOPS,
    RacketSports,
    Adiac, AllGestureWiimoteX, AllGestureWiimoteY, AllGestureWiimoteZ, ArrowHead, Beef, BeetleFly,
    BirdChicken, BME, Car, CBF, Chinatown, ChlorineConcentration, Coffee, Computers, CricketX, CricketY,
    CricketZ, Crop, DiatomSizeReduction, DistalPhalanxOutlineAgeGroup, DistalPhalanxOutlineCorrect,
    DistalPhalanxTW, DodgerLoopDay, DodgerLoopGame, DodgerLoopWeekend, Earthquakes, ECG200, ECGFiveDays,
    FaceAll, FaceFour, FacesUCR, FiftyWords, Fish, Fungi, GestureMidAirD1, GestureMidAirD2, GestureMidAirD3,
    GesturePebbleZ1, GesturePebbleZ2, GunPoint, GunPointMaleVersusFemale, GunPointOldVersusYoung,
    InsectEPGRegularTrain, InsectEPGSmallTrain, ItalyPowerDemand, Lightning2, MedicalImages,
    MelbournePedestrian, MiddlePhalanxOutlineAgeGroup, MoteStrain, OliveOil, OSULeaf,
    PhalangesOutlinesCorrect, PickupGestureWiimoteZ, ProximalPhalanxOutlineCorrect, SonyAIBORobotSurface1,
    SwedishLeaf, ToeSegmentation2, Trace, TwoLeadECG, Wine, Worms, WormsTwoClass,
  ]
  methods: [
    timesurl, timesurl-plus, infots, ts2vec, tloss, tnc, tstcc, tst, dtw,
    untrained, timesurl-plus-untrained, minirocket,
  ]
  only:
    infots: &cheapest [  # the 9 UEA and 32 UCR sets on which all the methods together cost least
      AtrialFibrillation, BasicMotions, Epilepsy, ERing, Handwriting, JapaneseVowels, Libras, NATOPS, RacketSports,
      ArrowHead, Beef, BeetleFly, BirdChicken, BME, CBF, Chinatown, Coffee, DiatomSizeReduction,
      DistalPhalanxOutlineAgeGroup, DistalPhalanxTW, DodgerLoopDay, DodgerLoopGame, DodgerLoopWeekend, ECG200,
      ECGFiveDays, FaceFour, FacesUCR, Fungi, GunPoint, GunPointMaleVersusFemale, GunPointOldVersusYoung,
      InsectEPGSmallTrain, ItalyPowerDemand, MoteStrain, OliveOil, PickupGestureWiimoteZ, SonyAIBORobotSurface1,
      ToeSegmentation2, Trace, TwoLeadECG, Wine,
    ]
    tloss: *cheapest
    tnc: *cheapest
    tstcc: *cheapest
    tst: *cheapest
imputation:
  datasets: [ETTh1, ETTh2, ETTm1]
  methods: [timesurl, timesurl-plus, infots, ts2vec, untrained, timesurl-plus-untrained, interpolation]
  seeds: [0, 1, 2]
forecasting:
  datasets: [ETTh1, ETTh2, ETTm1, Weather]
  methods: [
    timesurl, timesurl-plus, cost, ts2vec, tnc, informer, logtrans, nbeats, tcn,
    untrained, timesurl-plus-untrained, last-value, linear,
  ]
  only: {cost: &ett [ETTh1, ETTh2, ETTm1], tnc: *ett, informer: *ett, logtrans: *ett, nbeats: *ett, tcn: *ett}
  seeds: [0, 1, 2]
anomaly:
  datasets: [KPI-7]
  methods: [
    timesurl, timesurl-plus, ts2vec, spot, dspot, donut, sr,
    untrained, timesurl-plus-untrained, random,
  ]
ablation:
  datasets: [
    AtrialFibrillation, BasicMotions, Epilepsy, ERing, Handwriting, JapaneseVowels, Libras, LSST, NATOPS,
    RacketSports,
  ]
  seeds: [0, 1, 2]
transfer:
  sources: [CBF, CinCECGTorso]
  targets: [
    Adiac, ArrowHead, Beef, BeetleFly, BirdChicken, Car, CBF, ChlorineConcentration, CinCECGTorso, Coffee,
  ]
  methods: [timesurl, timesurl-plus, untrained, timesurl-plus-untrained]
