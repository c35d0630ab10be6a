# Tables 1-5 and the transfer experiment in one night: the slow baselines get one seed, and a cap on their largest fits.
extends: paper-full
methods:
  infots: &slow {max_seeds: 1, cap_hours: 1.75}
  tloss: *slow
  tnc: *slow
  tstcc: *slow
  tst: *slow
  informer: *slow
  logtrans: *slow
  donut: *slow
