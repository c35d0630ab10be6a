# Table 5 on the dev suite's eight UEA sets.
seeds: [0, 1, 2]
ablation:
  datasets: [BasicMotions, Epilepsy, ERing, Handwriting, JapaneseVowels, Libras, NATOPS, RacketSports]
