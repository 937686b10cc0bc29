"""Group SIS and ISIS as Niu, Hao and An describe them, with a dense regression for every fit."""

import math

import numpy as np

from objectives import mcp


class Regression:
    def __init__(self, X, y, covariates, genes):
        self.X, self.genes = (
            X,
            {name: [j for j in own if np.ptp(X[:, j])] for name, own in genes.items()},
        )
        self.base = np.column_stack([np.ones(y.size), covariates])
        self.y = self.residual(y, []) / self.residual(y, []).std()

    def residual(self, values, variants):
        design = np.hstack([self.base, self.X[:, variants]])
        return values - design @ np.linalg.lstsq(design, values)[0]

    def rss_and_df(self, variants):
        design = np.hstack([self.base, self.X[:, variants]])
        coef, _, rank, _ = np.linalg.lstsq(design, self.y)
        return np.sum((self.y - design @ coef) ** 2), self.y.size - rank

    def forward(self, gene, model, limit):
        chosen = []
        while len(chosen) < limit:
            left = self.residual(self.X[:, gene], model + chosen)
            squares = np.sum(left**2, axis=0)
            if squares.max() < 1e-8:
                break
            gains = np.where(squares < 1e-8, -1, (self.y @ left) ** 2 / np.maximum(squares, 1e-8))
            chosen.append(gene[gains.round(8).argmax()])
        return chosen

    def lasso(self, gene, model, limit):
        """The largest coefficients at the first lambda that has enough."""
        X, y = self.residual(self.X[:, gene], model), self.residual(self.y, model)
        X /= np.linalg.norm(X, axis=0)
        coef, gram, scores = np.zeros(len(gene)), X.T @ X, X.T @ y
        for lambda_ in np.abs(scores).max() * 0.95 ** np.arange(1, 101):
            for j in list(range(len(gene))) * 20:
                z = scores[j] - gram[j] @ coef + coef[j]
                coef[j] = np.sign(z) * max(abs(z) - lambda_, 0)
            if np.count_nonzero(coef) >= limit:
                break
        return [gene[j] for j in np.argsort(-np.abs(coef))[:limit]]

    def screen(self, skip, model, count, limit, within="forward", corrected=False):
        """The best genes by RSS/df, each with its variants and its score."""
        found = {}
        dispersion = np.divide(*self.rss_and_df(model))
        for name, gene in self.genes.items():
            if name not in skip:
                pick = self.lasso if within == "lasso" and len(gene) > limit else self.forward
                chosen = pick(gene, model, limit)
                rss, df = self.rss_and_df(model + chosen)
                rss += corrected * 2 * math.log(math.comb(len(gene), len(chosen))) * dispersion
                found[name] = chosen, rss / df / np.divide(*self.rss_and_df([]))
        return {
            name: found[name] for name in sorted(found, key=lambda name: found[name][1])[:count]
        }

    def procedure_1(self, size, limit, **how):
        chosen, model = {}, []
        for _ in range(size):
            chosen |= self.screen(chosen, model, 1, limit, **how)
            model = [j for variants, _ in chosen.values() for j in variants]
        return chosen

    def procedure_2(self, per_round, limit, penalty, cost):
        """`cost` is that of a degree of freedom: 2 for AIC, and log n for BIC."""
        kept, rounds = {}, []
        for _ in range(10):
            new = self.screen(kept, [j for own in kept.values() for j in own], per_round, limit)
            pool = [name for name in self.genes if name in kept or name in new]
            kept = self.deletion(pool, penalty, cost)
            rounds.append((list(new), [name for name in pool if name not in kept]))
            if not kept.keys() & new.keys():
                break
        return kept, rounds

    def deletion(self, pool, penalty, cost):
        """Proximal gradient descent along the grid. Returns the best fit's non-zero variants."""
        n, blocks = self.y.size, []
        for name in pool:
            own = self.X[:, self.genes[name]] - self.X[:, self.genes[name]].mean(axis=0)
            if penalty == "group-lasso":
                vectors, sizes, _ = np.linalg.svd(own, full_matrices=False)
                blocks.append((name, self.genes[name], vectors[:, sizes > 1e-8] * np.sqrt(n)))
            else:
                scaled = (own / own.std(axis=0)).T
                blocks += [
                    (name, [j], x[:, None]) for j, x in zip(self.genes[name], scaled, strict=True)
                ]
        X = np.hstack([block for *_, block in blocks])
        ranks = np.array([block.shape[1] for *_, block in blocks])
        part = np.repeat(np.arange(len(blocks)), ranks)
        gene = np.array([pool.index(name) for name, *_ in blocks])
        gram, scores = X.T @ self.residual(X, []) / n, X.T @ self.y / n
        step = 1 / np.linalg.eigvalsh(gram)[-1]

        def norms(vector):
            return np.sqrt(np.bincount(part, vector**2))

        def slopes(sizes, lambda_):
            if penalty == "group-lasso":
                return lambda_ * np.sqrt(ranks)
            s = np.sqrt(lambda_)
            outer = s - np.bincount(gene, mcp(sizes, s, 3)) / (np.bincount(gene) * 3 * s / 2)
            return np.maximum(outer, 0)[gene] * np.maximum(s - sizes / 3, 0)

        coef, fits = np.zeros(X.shape[1]), []
        for lambda_ in (
            np.max(norms(scores) / np.sqrt(ranks)) * np.geomspace(1 + 1e-12, 1e-4, 100)[:50]
        ):
            before = np.inf
            while np.abs(coef - before).max() > 1e-9:
                before, z = coef, coef + step * (scores - gram @ coef)
                coef = z * np.maximum(1 - step * slopes(norms(coef), lambda_) / norms(z), 0)[part]
            df = ranks @ (norms(coef) / norms(coef + scores - gram @ coef))
            fits.append(
                (
                    n * np.log(n - 2 * n * coef @ scores + n * coef @ gram @ coef) + cost * df,
                    list(norms(coef) > 0),
                )
            )
        kept = {}
        for (name, variants, _), used in zip(blocks, min(fits)[1], strict=True):
            if used:
                kept.setdefault(name, []).extend(variants)
        return kept
