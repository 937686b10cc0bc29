# The arguments, and the data in the current folder.
suppressMessages(library(Matrix))
arguments <- commandArgs(trailingOnly = TRUE)
integers <- function(name) readBin(name, "integer", file.size(name) / 4)
floats <- function(name) readBin(name, "double", file.size(name) / 8)
y <- floats("y")
groups <- integers("groups")
X <- new("dgCMatrix", i = integers("rows"), p = integers("starts"), x = floats("values"),
         Dim = c(length(y), length(groups)))
