# The only classification sets whose test scores may guide a setting.
seeds: [0, 1, 2]
classification:
  datasets: [
    BasicMotions, Epilepsy, ERing, Handwriting, JapaneseVowels, Libras, NATOPS, RacketSports,
    Adiac, CBF, ECG200, FacesUCR, GunPoint, ItalyPowerDemand, MedicalImages, MoteStrain,
    SonyAIBORobotSurface1, SwedishLeaf, TwoLeadECG, Wine,
  ]
  methods: [timesurl, ts2vec, untrained]
