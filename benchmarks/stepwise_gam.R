# The stepwise GAM loop in mgcv. Prints the best of five times, and how many points it kept.
#   Rscript stepwise_gam.R points.csv
suppressMessages(library(mgcv))
data <- read.csv(commandArgs(TRUE)[1])
walk <- function() {
  kept <- c()
  for (point in setdiff(names(data), "y")) {
    fit <- gam(reformulate(sprintf("s(%s, k = 4)", c(kept, point)), "y"), data = data)
    if (tail(summary(fit)$s.pv, 1) < 0.05) kept <- c(kept, point)
  }
  length(kept)
}
cat(min(replicate(5, system.time(walk())[["elapsed"]])), walk())
