# The end-to-end forecasters on ETTh1 at horizon 24, to compare with their published errors.
methods:
  informer: {params: {width: 128, feed_forward: 512}}  # its full width of 512 needs one to two core-hours
forecasting: {datasets: [ETTh1], methods: [nbeats, tcn, logtrans, informer, last-value], horizons: [24]}
