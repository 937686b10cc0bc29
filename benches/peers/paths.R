# One path by grpreg or glmnet, from and to the files in the current folder.
source(file.path(Sys.getenv("PEERS"), "inputs.R"))
peer <- arguments[1]
invisible(loadNamespace(peer))
tight <- arguments[3] == "tight"
family <- arguments[4]
lambdas <- floats("lambdas")
extra <- numeric(0)

if (peer == "grpreg") {
  X <- as.matrix(X)
  penalty <- c(`group-lasso` = "grLasso", `group-mcp` = "grMCP", `group-scad` = "grSCAD",
               `composite-mcp` = "cMCP", gel = "gel")[[arguments[2]]]
  seconds <- system.time(fit <- grpreg::grpreg(
    X, y, groups, penalty = penalty, family = family, lambda = lambdas, warn = FALSE,
    eps = if (tight) 1e-12 else 1e-4, max.iter = if (tight) 1e7 else 1e4
  ))
  coef <- as(Matrix(fit$beta[-1, ], sparse = TRUE), "TsparseMatrix")
  intercepts <- fit$beta[1, ]
  extra <- c(fit$df, AIC(fit), BIC(fit))
} else {
  seconds <- system.time(fit <- glmnet::glmnet(
    X, y, family = family, lambda = lambdas, thresh = if (tight) 1e-22 else 1e-7, maxit = 1e7
  ))
  coef <- as(fit$beta, "TsparseMatrix")
  intercepts <- fit$a0
}
peak <- as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
writeBin(c(seconds[["elapsed"]], peak / 2^20, ncol(coef)), "measures")
writeBin(c(coef@i, coef@j, coef@x), "entries")
writeBin(as.numeric(intercepts), "intercepts")
writeBin(as.numeric(extra), "extra")
