# Nested cross-validated PLS with R's pls package, for benchmarks/pls.py.
# Arguments: a file of doubles (each line's response, then its features), lines, features, seconds.
# Prints the CPU seconds of one nested cross-validation.
suppressMessages(library(pls))
arguments <- commandArgs(trailingOnly = TRUE)
lines <- as.integer(arguments[2])
columns <- as.integer(arguments[3]) + 1
data <- matrix(readBin(arguments[1], "double", lines * columns), lines, byrow = TRUE)
x <- data[, -1]

nested <- function(y) {
  fold <- sample(rep_len(1:10, lines))
  predicted <- numeric(lines)
  for (f in 1:10) {
    training <- scale(x[fold != f, ])
    held_out <- scale(
      x[fold == f, ], attr(training, "scaled:center"), attr(training, "scaled:scale")
    )
    response <- y[fold != f]
    fit <- plsr(response ~ training, ncomp = 10, validation = "CV")
    components <- which(c(diff(fit$validation$PRESS[1, ]) > 0, TRUE))[1]
    predicted[fold == f] <- predict(fit, held_out, ncomp = components)
  }
  cor(predicted, y, method = "spearman")
}

cpu <- function() sum(proc.time()[1:2])
set.seed(0)
# Small problems are run once untimed, so that R's byte compiler is not counted.
if (length(x) < 1e5) invisible(nested(data[, 1]))
start <- cpu()
runs <- 0
while (cpu() - start < as.numeric(arguments[4])) {
  nested(sample(data[, 1]))
  runs <- runs + 1
}
cat((cpu() - start) / runs)
