"""The thresholds and prices of the tuned fit, with the benchmarks that bear on them.

`ablation` stands for `python benchmarks/ablation.py tuned`, and `noise` for
`python benchmarks/calibration.py null`. The ablation shows what a mechanism is worth at these
values, and not that they are the best ones. The papers are cited for comparison: the values were
chosen in development. Counts, such as that of the rows which a step sees, stay with their code.
"""

# Whether anything is related to the response. Together they set the rate that `noise` measures.
SIGNIFICANT_GAIN = 7.0  # in twice the log likelihood; 6 to 10 is "strong" (Kass and Raftery 1995)
PERMUTATION_LEVEL = 0.025  # half of 5%, as the likelihood has had its chance too
GAIN_BEYOND_DRIFT = 60.0  # under a drift, a smaller gain must pass a test
DRIFT_LEVEL = 0.01  # of that test

# `ablation.py registration`. It must also bring the gain above.
LEAST_SHIFT = 1.0  # channel; if the shifts deviate by less, registration is not tried

# The ensemble's weights.
TEMPERATURE = 3.0  # divides the log likelihoods that weigh the quick models: none is true
LEAST_WEIGHT = 0.05  # of the largest; the window of Madigan and Raftery (1994) is 1 in 20

# `ablation`, "sparse base models" and "the base model on peaks".
SELECTION_PRICE = 1.5  # times log(points searched) for each point; Foster and George (1994) take 2
LEAST_UNEXPLAINED = 0.01  # of the variance; with less left, no peaks are sought

# `ablation`, "the rotated processes".
ROTATED_WEIGHT = 2.0  # times that of the process which it is made from
MOST_UNEXPLAINED = 0.2  # of the variance; with more, the gradients are mostly noise

# `ablation`, "the root or logarithm of the response".
SCALE_GAIN = 0.9  # the RMSE that such a scale must reach, over that of the plain one

# `ablation`, "synthetic spectra" and "the ensemble's curvature".
SYNTHETIC_SPECTRA = 700
CURVATURE_WEIGHT = 1.5  # of the ensemble's curvature beside its trend, in the choice of points

# What each must take off the squared error, as a share of it. These state a preference for simple
# models. `python benchmarks/tasks.py accuracy` gives the error and the points that they lead to.
POINT_PRICE = 0.006
SPECTRUM_PRICE = 0.015  # for needing every raw channel
CURVE_PRICE = 0.005  # for a model that is not linear
CLOSE_ENOUGH = 0.02  # of the noise; if a line misses the ensemble by less, nothing else is tried
HOPELESS = 0.02  # a number of points that costs this much more than the best ends the search

# `ablation`, "optimism of the base models" and "optimism of the tuning".
AMPLE_SAMPLES = 400  # with so many, the optimism of the ARD variances is not measured
REFITTED_ROWS = 400  # it is measured in this / samples folds, and at least 3
TUNING_FREEDOM = 8  # cross-validation errors grow by 1 + this / samples, as in Akaike's FPE (1970)
