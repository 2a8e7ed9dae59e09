# Writes simulated wells of two curves, and the p-values of a split-plot ANOVA of them.
# Run it in this folder with Rscript.
set.seed(1)
doses <- c(0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)

# Each replicate is divided by its own noisy control.
replicates <- function(curve, ic50, count) {
  wells <- expand.grid(dose = doses, replicate = seq_len(count), curve = curve)
  viability <- 1 / (1 + wells$dose / ic50) + rnorm(nrow(wells), 0, 0.05)
  wells$viability <- round(viability / rnorm(count, 1, 0.3)[wells$replicate], 4)
  wells
}

wells <- rbind(replicates("a", 0.3, 4), replicates("b", 0.5, 5))
write.csv(wells, "split_plot_wells.csv", row.names = FALSE)

d <- transform(wells, unit = factor(paste0(curve, replicate)), dose = factor(dose))
level <- summary(aov(viability ~ curve * dose + Error(unit), d))[[1]][[1]][1, "Pr(>F)"]
y <- unclass(xtabs(viability ~ unit + dose, d))
curve <- substr(rownames(y), 1, 1)
shape <- anova(lm(y ~ curve), X = ~1, test = "Spherical")["curve", "H-F Pr"]
write.csv(data.frame(level, shape), "split_plot_answers.csv", row.names = FALSE)
