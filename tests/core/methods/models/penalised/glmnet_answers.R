# Makes glmnet_answers.json: simulated data, fixed folds and glmnet's answers. Run it in this folder.
suppressMessages(library(glmnet))
set.seed(1)
EXACT <- 1e-18
STRENGTHS <- 2^c(7, 5, 3, 2, 1, 0, -1, -2, -4, -7)

spread <- function(y) sqrt(mean((y - mean(y))^2))
unit <- function(y) (y - mean(y)) / spread(y)

# Coefficients are in the units of the data.
answer <- function(alpha, lambda, error, coefficients, predicted) {
  list(alpha = alpha, lambda = lambda, error = error, coefficients = coefficients,
       predicted = predicted)
}

# The inner error at each lambda, as cv.glmnet's, but with y scaled once and not in each inner fold.
# glmnet divides the ridge part of its penalty by the SD of y, which is undone here.
inner_error <- function(x, y, inner, alpha, lambda, ...) {
  rowSums(sapply(unique(inner), function(fold) {
    kept <- inner != fold
    factor <- alpha + (1 - alpha) * spread(y[kept])
    fit <- glmnet(x[kept, ], y[kept], alpha = alpha / factor, lambda = lambda * factor,
                  thresh = EXACT, maxit = 1e7, ...)
    colSums((y[!kept] - predict(fit, x[!kept, ]))^2)
  })) / length(y)
}

tuned <- function(x, y, new, alpha, lambda, error, ...) {
  best <- lambda[which.min(error)]
  fit <- glmnet(x, y, alpha = alpha, lambda = best * spread(y), thresh = EXACT, maxit = 1e7, ...)
  answer(alpha, best, unname(error), coef(fit)[-1], drop(predict(fit, new)))
}

# Inner folds keep the training lines' scaling.
ridge <- function(x, y, inner, new) {
  z <- scale(x)
  sds <- attr(z, "scaled:scale")
  lambda <- STRENGTHS * sum(z^2) / nrow(z)^2
  error <- inner_error(z, unit(y), inner, 0, lambda, standardize = FALSE)
  fit <- tuned(z, y, scale(new, colMeans(x), sds), 0, lambda, error, standardize = FALSE)
  fit$coefficients <- fit$coefficients / sds
  fit
}

# glmnet's own sequence of penalties, given to every inner fold.
lasso <- function(x, y, inner, new) {
  lambda <- glmnet(x, unit(y))$lambda
  error <- cv.glmnet(x, unit(y), foldid = inner, lambda = lambda, thresh = EXACT, maxit = 1e7)$cvm
  tuned(x, y, new, 1, lambda, error)
}

elastic_net <- function(x, y, inner, new) {
  fits <- lapply(10:1 / 10, function(alpha) {
    lambda <- glmnet(x, unit(y), alpha = alpha)$lambda
    tuned(x, y, new, alpha, lambda, inner_error(x, unit(y), inner, alpha, lambda))
  })
  fits <- c(fits, list(ridge(x, y, inner, new)))
  fits[[which.min(sapply(fits, function(fit) min(fit$error)))]]
}

grouped <- function(x, y, inner, new, alpha) {
  z <- apply(y, 2, unit)
  lambda <- glmnet(x, z, alpha = alpha, family = "mgaussian")$lambda
  fit <- cv.glmnet(x, z, foldid = inner, alpha = alpha, family = "mgaussian", lambda = lambda,
                   thresh = EXACT, maxit = 1e7)
  spreads <- apply(y, 2, spread)
  slopes <- t(sapply(coef(fit, s = "lambda.min"), function(b) b[-1])) * spreads
  predicted <- t(predict(fit, new, s = "lambda.min")[, , 1]) * spreads + colMeans(y)
  answer(alpha, fit$lambda.min, fit$cvm, slopes, predicted)
}

case <- function(lines, features) {
  common <- rnorm(lines)
  x <- round(5 + 0.7 * common + matrix(rnorm(lines * features), lines), 2)
  x <- sweep(x, 2, rep_len(1:3, features), "*")
  signal <- cbind(x[, 1] - x[, 2] / 2, x[, 1] + x[, 3] / 3, 2 * common)
  y <- round(10 + signal + matrix(rnorm(lines * 3), lines), 2)
  outer <- rep_len(1:3, lines)
  folds <- lapply(1:3, function(fold) {
    kept <- outer != fold
    inner <- sort(rep_len(1:10, sum(kept)))
    on <- function(model, y, ...) model(x[kept, ], y, inner, x[!kept, ], ...)
    # Each outer fold has a drug of its own.
    one <- y[kept, fold]
    plain <- cv.glmnet(x[kept, ], one, foldid = inner)
    list(
      held_out = which(!kept) - 1, inner = inner - 1,
      ridge = on(ridge, one), lasso = on(lasso, one),
      `elastic-net` = on(elastic_net, one),
      `group-lasso` = on(grouped, y[kept, ], 1),
      `group-elastic-net` = on(grouped, y[kept, ], 0.5),
      defaults = drop(predict(plain, x[!kept, ], s = "lambda.min"))
    )
  })
  list(x = x, y = y, folds = folds)
}

cases <- list(narrow = case(66, 12), wide = case(51, 60))
jsonlite::write_json(cases, "glmnet_answers.json", auto_unbox = TRUE, digits = I(7))
