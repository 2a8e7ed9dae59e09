# Writes metafor_answers.json: simulated screens, and how metafor pools them.
# Run it in this folder with Rscript.
library(metafor)
set.seed(1)

json <- function(value) {
  if (is.list(value) && !is.null(names(value))) {
    paste0("{", paste0('"', names(value), '":', sapply(value, json), collapse = ","), "}")
  } else if (is.list(value)) {
    paste0("[\n", paste(sapply(value, json), collapse = ",\n"), "]")
  } else {
    paste0("[", paste(signif(value, 12), collapse = ","), "]")
  }
}

answer <- function(lines, spread, correlation = 0) {
  k <- length(lines)
  errors <- 1 / sqrt(lines - 3)
  V <- outer(errors, errors) * (correlation + (1 - correlation) * diag(k))
  z <- signif(0.3 + rnorm(k, 0, spread) + drop(t(chol(V)) %*% rnorm(k)), 12)
  screen <- seq_len(k)
  fit <- function(sd) {
    found <- if (correlation == 0) rma(z, diag(V), tau2 = sd^2) else {
      rma.mv(z, V, random = ~ 1 | screen, sigma2 = sd^2)
    }
    c(found$b, found$se, logLik(found))
  }
  # The mean's distribution over a half-normal prior on the SD, by the trapezoid rule.
  sds <- seq(0, 1, 0.005)
  fits <- sapply(sds, fit)
  chances <- exp(fits[3, ]) * dnorm(sds, 0, 0.1) * ifelse(sds == 0, 0.5, 1)
  below <- function(x) weighted.mean(pnorm(x, fits[1, ], fits[2, ]), chances)
  quantile <- function(share) uniroot(function(x) below(x) - share, c(-3, 3), tol = 1e-12)$root
  reml <- rma.mv(z, V, random = ~ 1 | screen)
  kept <- c(1, 11, 41)
  list(
    z = z, covariance = V, spreads = sds[kept], fits = fits[, kept],
    averaged = sapply(c(0.5, 0.025, 0.975), quantile), reml = c(reml$b, reml$ci.lb, reml$ci.ub)
  )
}

answers <- list(
  answer(c(60, 700), 0), answer(c(400, 500, 30), 0.2), answer(c(20, 45, 60, 300, 480, 900), 0.1),
  answer(c(300, 350, 400, 450), 0.1, correlation = 0.4), answer(seq(40, 600, 40), 0.1)
)
writeLines(json(answers), "metafor_answers.json")
