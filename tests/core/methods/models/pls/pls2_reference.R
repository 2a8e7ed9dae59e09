# Writes pls2_reference.csv: simulated data, and what R's pls makes of them.
# Lines 1 to 40 train, in ten inner folds of four. The other ten are predicted.
library(pls)
set.seed(1)
latent <- matrix(rnorm(50 * 3), 50)
x <- round(latent %*% matrix(rnorm(3 * 45), 3) + matrix(rnorm(50 * 45), 50), 2)
y <- round(latent %*% matrix(rnorm(3 * 4), 3) + matrix(rnorm(50 * 4), 50), 2) %*% diag(1:4)
training <- 1:40

answer <- function(name, features) {
  by_training <- function(m) scale(m, colMeans(m[training, ]), apply(m[training, ], 2, sd))
  xs <- by_training(x[, features])
  ys <- by_training(y)
  most <- min(10, length(features))
  fit <- plsr(ys[training, ] ~ xs[training, ], ncomp = most, validation = "CV",
              segments = split(training, rep(1:10, each = 4)))
  errors <- unname(colSums(sqrt(fit$validation$PRESS / 40)))
  components <- which.min(errors)
  predicted <- xs %*% coef(fit, ncomp = components)[, , 1]
  predicted <- t(t(predicted) * attr(ys, "scaled:scale") + attr(ys, "scaled:center"))
  table <- data.frame(signif(predicted, 11), components, signif(errors[1:50], 11))
  setNames(table, paste0(name, "_", c(paste0("y", 1:4), "components", "error")))
}

data <- setNames(data.frame(x, y), c(paste0("x", 1:45), paste0("y", 1:4)))
answers <- cbind(answer("wide", 1:45), answer("narrow", 1:12), answer("three", 1:3))
write.csv(cbind(data, answers), "pls2_reference.csv", row.names = FALSE, na = "")
