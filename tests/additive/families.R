# Writes families.csv, a simulated design, and families_fits.csv: what mgcv fits to its positive
# response and to its overdispersed counts. Run from this folder:
#   Rscript families.R
library(mgcv)
set.seed(2)

d <- round(data.frame(a = runif(200), b = runif(200), c = rnorm(200)), 3)
mu <- exp(2 + sin(5 * d$a) + 2 * (d$b - 0.4)^2 + 0.3 * d$c)
d$gamma <- round(mu * rgamma(200, 6, 6), 3)
d$poisson <- rnbinom(200, size = mu / 3, mu = mu) # the variance is 4 times the mean
write.csv(d, "families.csv", row.names = FALSE)

laws <- list(gamma = Gamma("log"), poisson = quasipoisson())
fits <- lapply(names(laws), function(name) {
  d$y <- d[[name]]
  fit <- gam(y ~ s(a, k = 8) + s(b, k = 8) + c, family = laws[[name]], data = d, method = "REML")
  at <- predict(fit, d[1:10, ], type = "response", se.fit = TRUE)
  figures <- data.frame(edf = sum(fit$edf), scale = fit$sig2, mean = c(at$fit), se = c(at$se.fit))
  cbind(family = name, signif(figures, 6))
})
write.csv(do.call(rbind, fits), "families_fits.csv", row.names = FALSE)
