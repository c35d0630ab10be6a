# The paper's anomaly detectors on KPI-7, beside random alarms.
anomaly: {datasets: [KPI-7], methods: [spot, dspot, donut, sr, random]}
