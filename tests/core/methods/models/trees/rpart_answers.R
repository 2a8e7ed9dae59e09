# Writes rpart_answers.json: simulated data, and what rpart makes of them on fixed folds.
# Run it in this folder with Rscript.
library(rpart)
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

# Lines are dealt to the outer folds in turn, and a fold's training lines to the inner folds.
answer <- function(x, y, fold) {
  held_out <- (seq_along(y) - 1) %% 3 == fold
  data <- data.frame(y, x)
  inner <- rep_len(1:10, sum(!held_out))
  tree <- rpart(y ~ ., data[!held_out, ], minbucket = 5, xval = inner, maxsurrogate = 0, maxcompete = 0)
  table <- tree$cptable
  pruned <- prune(tree, table[which.min(table[, "xerror"]), "CP"])
  splits <- tree$frame[tree$frame$var != "<leaf>", ]
  list(
    feature = match(splits$var, names(data)) - 2, threshold = tree$splits[, "index"],
    lines = splits$n, cp = table[, "CP"], xerror = table[, "xerror"],
    leaves = sum(pruned$frame$var == "<leaf>"), predicted = predict(pruned, data[held_out, ])
  )
}

case <- function(lines, shares, continuous, signal) {
  x <- cbind(
    matrix(as.numeric(runif(lines * length(shares)) < rep(shares, each = lines)), lines),
    matrix(round(rnorm(lines * continuous), 1), lines)
  )
  y <- round(signal(x) + rexp(lines), 4)
  list(
    binary = length(shares), y = y, x = lapply(seq_len(ncol(x)), function(j) x[, j]),
    folds = lapply(0:2, function(fold) answer(x, y, fold))
  )
}

writeLines(json(list(
  binary = case(150, runif(10, 0.2, 0.8), 0, function(x) 2 * x[, 1] * x[, 2] - x[, 3]),
  sparse = case(300, runif(25, 0.03, 0.1), 0, function(x) 3 * x[, 1] + 2 * x[, 2] - x[, 3]),
  continuous = case(150, numeric(0), 4, function(x) x[, 1] - 2 * (x[, 2] > 0.5)),
  mixed = case(150, c(0.3, 0.5, 0.7), 3, function(x) 2 * xor(x[, 2], x[, 4] > 0) + x[, 1]),
  noise = case(90, runif(5, 0.2, 0.8), 2, function(x) 0)
)), "rpart_answers.json")
