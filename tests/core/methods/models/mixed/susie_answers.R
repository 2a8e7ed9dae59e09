# Writes susie_answers.json: simulated data once whitened, and what susieR makes of them.
# Run it in this folder with Rscript.
library(susieR)
set.seed(1)

json <- function(value) {
  if (is.list(value) && !is.null(names(value))) {
    paste0("{", paste0('"', names(value), '":', sapply(value, json), collapse = ","), "}")
  } else if (is.list(value)) {
    paste0("[\n", paste(sapply(value, json), collapse = ",\n"), "]")
  } else {
    paste0("[", paste(signif(value, 9), collapse = ","), "]")
  }
}

answer <- function(fit, features) {
  list(
    inclusion = fit$pip, coefficients = coef(fit)[1 + seq_len(features)],
    sets = lapply(unname(fit$sets$cs), function(set) set - 1)
  )
}

# Features come in blocks of four alike, and lines are related in five tissues.
case <- function(effects, alike, absent, L, lines = 80, features = 24, same = c()) {
  blocks <- matrix(rnorm(lines * features / 4), lines)[, rep(seq_len(features / 4), each = 4)]
  x <- sqrt(alike) * blocks + sqrt(1 - alike) * rnorm(lines * features)
  x[, same] <- x[, same[1]]
  tissue <- rep_len(1:5, lines)
  root <- t(chol(0.2 * outer(tissue, tissue, "==") + diag(0.8, lines)))
  y <- x[, as.integer(names(effects)), drop = FALSE] %*% effects + root %*% rnorm(lines, sd = 0.8)
  whiten <- function(values) round(scale(forwardsolve(root, values), scale = FALSE), 2)
  x <- whiten(x)
  y <- drop(whiten(y))
  weights <- rep(c(3, 1), each = features / 2) / (2 * features)
  matched <- susie(
    x, y, L = L, scaled_prior_variance = 0.1 / var(y), estimate_prior_variance = FALSE,
    residual_variance = 1, prior_weights = weights, null_weight = absent / (1 + absent),
    standardize = FALSE, intercept = FALSE, tol = 1e-13, max_iter = 5000
  )
  list(
    y = y, x = lapply(seq_len(features), function(j) x[, j]), weights = weights, absent = absent,
    effects = L, matched = answer(matched, features), defaults = answer(susie(x, y), features)
  )
}

writeLines(json(list(
  one = case(c("2" = 0.6), 0.3, 1, 5),
  neighbours = case(c("6" = 0.6, "19" = -0.6), 0.97, 1, 5),
  identical = case(c("9" = 0.6), 0.5, 0.25, 2, same = 9:11),
  three = case(c("1" = 0.7, "14" = -0.6, "23" = 0.6), 0.8, 0.25, 4),
  noise = case(c("1" = 0), 0.8, 1, 5)
)), "susie_answers.json")
