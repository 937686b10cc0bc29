"""Group SIS, and procedures 1 and 2 of group ISIS (Niu, Hao and An 2011)."""

from collections.abc import Collection

import numpy as np

from raresieve import _core
from raresieve.methods.candidates import Candidates
from raresieve.methods.models import Models, Regression, by_part
from raresieve.methods.outcome import Search, Step
from raresieve.methods.penalized import Kept, Penalized
from raresieve.null_model import NullModel
from raresieve.options import SelectOptions
from raresieve.runtime import Run
from raresieve.traits import MIN_DF, Trait

DEFAULT_SIZE = 12
DEFAULT_ROUNDS = 10


class Isis:
    def __init__(
        self,
        trait: Trait,
        null: NullModel,
        candidates: Candidates,
        options: SelectOptions,
        run: Run,
    ) -> None:
        self.options, self.run = options, run
        self.steps: list[Step] = []
        self.models = Models(Regression(trait.cohort, null), run, whole=True)
        variants, starts = candidates.subset(None)
        self.count = starts.size - 1
        within = options.within, options.per_gene, options.size_correction
        self.rankings = [
            (
                part,
                _core.Ranking(
                    run.core, self.models[part.number], part.variants, part.starts, within
                ),
            )
            for part in by_part(null, variants, starts)
        ]

    def sis(self) -> Search:
        """The best genes, each fitted alone."""
        chosen = self._screen(1, [], self.options.size or DEFAULT_SIZE)
        return Search(list(chosen), self.steps, 1, "size reached", drivers=chosen)

    def procedure_1(self) -> Search:
        """The best gene given those before it, whose variants stay as they were chosen."""
        size = min(self.options.size or DEFAULT_SIZE, self.count)
        chosen: dict[int, list[int]] = {}
        while len(chosen) < size and self.models.df >= MIN_DF:
            best = self._screen(len(chosen) + 1, chosen, 1)
            self.models.terms += best.values()
            chosen |= best
        whole = len(chosen) == size
        ending = "size reached" if whole else "model full"
        return Search(list(chosen), self.steps, len(chosen), ending, whole, chosen)

    def procedure_2(self, penalized: Penalized) -> Search:
        """Several genes a round, and then a penalized fit that decides which of all stay."""
        rounds: list[Kept] = []
        kept: dict[int, dict[int, float]] = {}
        ending = "round limit"
        for number in range(1, (self.options.max_rounds or DEFAULT_ROUNDS) + 1):
            new = self._screen(number, kept, self.options.per_round)
            pool = sorted([*kept, *new])
            rounds.append(penalized.fit(pool))
            kept = rounds[-1].coefficients
            self.steps += [Step(number, "delete", gene) for gene in pool if gene not in kept]
            if kept.keys().isdisjoint(new):
                ending = "stable"
                break
            self.models.terms = list(map(list, kept.values()))
            if self.models.df < MIN_DF:
                ending = "model full"
                break
        return penalized.report(rounds, self.steps, ending, converged=ending == "stable")

    def _screen(self, number: int, skip: Collection[int], count: int) -> dict[int, list[int]]:
        """The best genes with their variants, recorded as additions of this round."""
        best = []
        for part, ranking in self.rankings:
            own = np.flatnonzero(np.isin(part.places, list(skip))).tolist()
            found = ranking.best(
                self.run.core, self.models[part.number], own, count, self.options.seed
            )
            best += [(int(part.places[gene]), score, variants) for gene, score, variants in found]
        best = sorted(best, key=lambda own: (round(own[1], 11), own[0]))[:count]
        self.steps += [Step(number, "add", gene, score=score) for gene, score, _ in best]
        return {gene: variants for gene, _, variants in best}
