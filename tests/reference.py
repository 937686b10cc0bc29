"""The statistics of docs/methods.md on dense matrices, written to be read."""

import numpy as np
from scipy import integrate, linalg, optimize, stats

RARE_MAF = 0.01


def cauchy(ps, weights=None, largest=0.95):
    mean = np.average(1 / np.tan(np.pi * np.minimum(ps, largest)), weights=weights)
    return np.arctan2(1, mean) / np.pi


def quadratic_tail(eigenvalues, q):
    """P(sum of eigenvalues times chi-squares > q), by Fourier inversion of a tilted density."""
    scales = eigenvalues[eigenvalues > 1e-10 * eigenvalues.max()] / eigenvalues.max()
    q /= eigenvalues.max()
    if scales.size == 1:
        return stats.chi2.sf(q, 1)

    def log_term(s):
        return -0.5 * np.log(1 - 2 * scales * s).sum() - np.log(s)

    tilt = optimize.minimize_scalar(lambda s: log_term(s) - s * q, bounds=(1e-9, 0.5 - 1e-9)).x

    def part(take, wave):
        def ratio(t):
            return take(np.exp(log_term(tilt + 1j * t / q) - log_term(tilt)))

        return integrate.quad(ratio, 0, np.inf, weight=wave, wvar=1, epsabs=1e-7)[0]

    integral = (part(np.real, "cos") + part(np.imag, "sin")) / q
    return np.exp(log_term(tilt) - tilt * q) * integral / np.pi


class Reference:
    """Weighted least squares of `y` on an intercept, covariates and some of the variants."""

    def __init__(self, calls, y, covariates, weights=None):
        minor = np.where(np.nanmean(calls, axis=0) > 1, 2 - calls, calls)
        self.mac = np.nansum(minor, axis=0)
        self.maf = np.nanmean(minor, axis=0) / 2
        root = np.ones((y.size, 1)) if weights is None else np.sqrt(weights)[:, None]
        self.genotypes = root * np.where(np.isnan(minor), 2 * self.maf, minor)
        self.covariates = root * np.column_stack([np.ones(y.size), covariates])
        self.y = root[:, 0] * y

    def evidence(self, gene, given=()):
        """Minus log10 p of the variants `gene`, with the variants `given` in the model."""
        basis = linalg.orth(np.hstack([self.covariates, self.genotypes[:, list(given)]]))
        residual = self.y - basis @ (basis.T @ self.y)
        residual /= np.sqrt(residual @ residual / (self.y.size - basis.shape[1]))
        gene = np.array([variant for variant in gene if self.mac[variant] > 0])
        raw, maf = self.genotypes[:, gene], self.maf[gene]
        left = raw - basis @ (basis.T @ raw)
        mac, rare = self.mac[gene], maf < RARE_MAF

        def score_test(weights):
            """One p, or none if the model explains the weighted sum."""
            column = left @ weights
            if column @ column <= 1e-6 * np.sum((raw @ weights) ** 2):
                return []
            return [stats.chi2.sf((column @ residual) ** 2 / (column @ column), 1)]

        gentle, steep = (rare * (maf * (1 - maf)) ** -power for power in (0.25, 0.5))
        tests = score_test(gentle)
        for weights in (gentle, steep):
            weighted = left * weights
            if np.sum(weighted**2) > 1e-6 * np.sum((raw * weights) ** 2):
                q = np.sum((residual @ weighted) ** 2)
                tests.append(quadratic_tail(linalg.eigvalsh(weighted.T @ weighted), q))

        alone = np.eye(gene.size)
        acat = [
            (p, min(mac[j], 10))
            for j in np.flatnonzero(rare & (mac >= 3))
            for p in score_test(alone[j])
        ]
        common = [p for unit in alone[~rare] for p in score_test(unit)]
        tests += [cauchy(*zip(*acat, strict=True))] if acat else []
        shares = [1] * len(tests) + [0.5] * bool(common)
        tests += [cauchy(common)] if common else []
        return -np.log10(cauchy(tests, shares)) if tests else 0.0

    def effects(self, variants):
        """Coefficients and standard errors of the variants, fitted jointly."""
        design = np.hstack([self.genotypes[:, variants], self.covariates])
        coefficients, (rss,), rank, _ = np.linalg.lstsq(design, self.y)
        variances = np.diag(np.linalg.inv(design.T @ design)) * rss / (self.y.size - rank)
        return coefficients[: len(variants)], np.sqrt(variances[: len(variants)])

    def drivers(self, gene, given=()):
        """Forward selection: the best variant, and then more while p <= 0.05 (k + 1) / m."""
        gene, chosen = [variant for variant in gene if self.mac[variant] > 0], []
        while True:
            basis = linalg.orth(np.hstack([self.covariates, self.genotypes[:, [*given, *chosen]]]))
            residual = self.y - basis @ (basis.T @ self.y)
            left = self.genotypes[:, gene] - basis @ (basis.T @ self.genotypes[:, gene])
            gains = (residual @ left) ** 2 / np.maximum(np.sum(left**2, axis=0), 1e-6)
            statistic = gains.max() / (residual @ residual) * (self.y.size - basis.shape[1])
            if chosen and stats.chi2.sf(statistic, 1) > 0.05 * (len(chosen) + 1) / len(gene):
                return chosen
            chosen.append(gene[gains.argmax()])

    def stepwise(self, genes, rate):
        """Adds and deletes with exact evidence for every gene at every step."""

        def given_others(name):
            others = [variant for other in model if other != name for variant in genes[other]]
            return self.evidence(genes[name], others)

        model = []
        while True:
            outside = {name: given_others(name) for name in genes if name not in model}
            best = max(outside, key=outside.get)
            if 10 ** -outside[best] > rate * (len(model) + 1) / len(genes):
                break
            model.append(best)
        while model:
            worst = min(model, key=given_others)
            if 10 ** -given_others(worst) <= rate * len(model) / len(genes):
                break
            model.remove(worst)
        return set(model)


def published_skato(scores, kernel):
    """Lee, Wu and Lin's (2012) formula, from weighted, standardised scores and their covariance."""
    rhos, m = np.array([0, 0.01, 0.04, 0.09, 0.25, 0.5, 0.999]), scores.size
    values, vectors = linalg.eigh(kernel)
    Z = (vectors * np.sqrt(np.maximum(values, 0))).T
    spectra = [linalg.eigvalsh(Z @ ((1 - rho) * np.eye(m) + rho) @ Z.T) for rho in rhos]
    statistics = (1 - rhos) * (scores @ scores) + rhos * scores.sum() ** 2
    least = min(map(quadratic_tail, spectra, statistics))
    sums = np.array([[np.sum(own**power) for own in spectra] for power in (1, 2, 4)])
    df = sums[1] ** 2 / sums[2]
    quantiles = sums[0] + (stats.chi2.isf(least, df) - df) * np.sqrt(sums[1] / df)

    mean = Z.mean(axis=1)
    along = np.outer(mean, mean @ Z) / (mean @ mean)
    across = (Z - along).T @ (Z - along)
    kappa = linalg.eigvalsh(across)
    narrowing = np.sqrt(kappa @ kappa / (kappa @ kappa + 2 * np.sum(along.T @ along * across)))
    tau = m**2 * rhos * (mean @ mean) + (1 - rhos) * np.sum(along**2)

    def integrand(z):
        limit = np.min((quantiles - tau * z**2) / (1 - rhos))
        limit = kappa.sum() + narrowing * (limit - kappa.sum())
        return 2 * stats.norm.pdf(z) * (quadratic_tail(kappa, limit) if limit > 0 else 1)

    end = np.sqrt(np.min(quantiles / tau))
    return integrate.fixed_quad(np.vectorize(integrand), 0, end, n=40)[0] + 2 * stats.norm.sf(end)
