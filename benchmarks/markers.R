# susieR at its defaults, for benchmarks/markers.py.
# Reads lines of "file lines features", where the file has doubles: the response, then each feature.
# Answers each with two lines: the inclusion probabilities, and the credible sets, counted from 0.
library(susieR)
set.seed(0)
requests <- file("stdin", "r")
while (length(request <- scan(requests, "", nlines = 1, quiet = TRUE))) {
  lines <- as.integer(request[2])
  data <- matrix(readBin(request[1], "double", lines * (as.integer(request[3]) + 1)), lines)
  fit <- suppressMessages(suppressWarnings(susie(data[, -1], data[, 1])))
  cat(fit$pip, "\n")
  cat(vapply(fit$sets$cs, function(set) paste(set - 1, collapse = ","), ""), "\n")
  flush(stdout())
}
