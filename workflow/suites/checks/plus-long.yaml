# TimesURL+ and its untrained twin on the long series, over three paired seeds.
seeds: [0, 1, 2]
imputation: {datasets: [ETTh1, ETTh2, ETTm1], methods: [timesurl-plus, timesurl-plus-untrained, interpolation]}
forecasting: {datasets: [ETTh1, ETTh2, ETTm1, Weather], methods: [timesurl-plus, timesurl-plus-untrained, linear]}
anomaly: {datasets: [KPI-7], methods: [timesurl-plus, timesurl-plus-untrained]}
