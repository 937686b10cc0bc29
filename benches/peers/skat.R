# The SKAT package's tests of each group, from and to the files in the current folder.
source(file.path(Sys.getenv("PEERS"), "inputs.R"))
covariates <- matrix(floats("covariates"), length(y))
null <- SKAT::SKAT_Null_Model(y ~ covariates, out_type = "C")
settings <- list(
  burden = list(r.corr = 1), skat = list(), skato = list(method = "SKATO"),
  calpha = list(weights.beta = c(1, 1)), `skat-mb` = list(weights.beta = c(0.5, 0.5))
)
seconds <- 0
p <- sapply(split(seq_along(groups), groups), function(columns) {
  gene <- as.matrix(X[, columns, drop = FALSE])
  sapply(settings[arguments], function(own) {
    seconds <<- seconds + system.time(gcFirst = FALSE,
      found <- suppressWarnings(do.call(SKAT::SKAT, c(list(gene, null), own)))
    )[["elapsed"]]
    found$p.value
  })
})
writeBin(seconds, "measures")
writeBin(as.numeric(p), "entries")
