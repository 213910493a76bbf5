# Writes fits.json: simulated designs and what mgcv fits to them. Run from this folder:
#   Rscript make.R
library(mgcv)
set.seed(1)

simulate <- function(n, family, skewed) {
  draw <- if (skewed) function() rexp(n) / 3 else function() runif(n)
  d <- data.frame(a = draw(), b = draw(), c = rnorm(n), f = sample(c("p", "q", "r"), n, TRUE))
  if (skewed) d$b <- round((d$a + d$b) / 2, 1) # correlated, with many ties
  d[1:3] <- round(d[1:3], 3)
  eta <- sin(5 * d$a) + 3 * (d$b - 0.4)^2 + 0.4 * d$c + 0.5 * (d$f == "q")
  d$y <- switch(family,
    gaussian = round(eta + rnorm(n, sd = 0.5), 3),
    binomial = rbinom(n, 1, plogis(1.5 * eta - 0.7)),
    poisson = rpois(n, exp(eta))
  )
  d
}

new <- data.frame(
  a = c(-0.1, 0.1, 0.3, 0.5, 0.7, 0.9), b = c(0.2, 0.8, 0.4, 0.6, 0.1, 1.1),
  c = c(-1, 0, 1, 0.5, -0.5, 0), f = c("p", "q", "r")
)
designs <- list()
for (family in c("gaussian", "binomial", "poisson")) {
  for (skewed in c(FALSE, TRUE)) {
    d <- simulate(if (family == "binomial") 300 else 150, family, skewed)
    fits <- list()
    for (k in c(4, 8)) {
      for (criterion in c("gcv", "reml")) {
        fit <- gam(y ~ s(a, k = k) + s(b, k = k) + c + f,
          family = family, data = d, method = if (criterion == "gcv") "GCV.Cp" else "REML"
        )
        at <- predict(fit, new, type = "response", se.fit = TRUE)
        fits[[length(fits) + 1]] <- list(
          n_basis = k, criterion = criterion, edf = sum(fit$edf), deviance = deviance(fit),
          mean = as.vector(at$fit), se = as.vector(at$se.fit),
          pvalues = c(summary(fit)$s.pv, as.vector(summary(fit)$pTerms.pv))
        )
      }
    }
    designs[[length(designs) + 1]] <- list(family = family, data = as.list(d), fits = fits)
  }
}
jsonlite::write_json(
  list(mgcv = as.character(packageVersion("mgcv")), new = as.list(new), designs = designs),
  "fits.json",
  auto_unbox = TRUE, digits = I(8)
)
