"""Group SIS, and procedures 1 and 2 of group ISIS (Niu, Hao and An 2011)."""

from collections.abc import Collection, Iterable

from raresieve import _core
from raresieve.methods.candidates import Candidates
from raresieve.methods.joint import empty_model
from raresieve.methods.outcome import Search, Step
from raresieve.methods.penalized import Kept, Penalized
from raresieve.null_model import NullModel
from raresieve.options import SelectOptions
from raresieve.runtime import Run
from raresieve.study import MIN_DF, Trait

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
        self.trait, self.null, self.options, self.run = trait, null, options, run
        self.steps: list[Step] = []
        self._restart([])
        variants, starts = candidates.subset(None)
        self.count = starts.size - 1
        within = options.within, options.per_gene, options.size_correction
        self.ranking = _core.Ranking(run.core, self.model, variants, starts, within)

    def sis(self) -> Search:
        """The best genes, each fitted alone."""
        chosen = self._screen(1, [], self.options.size or DEFAULT_SIZE)
        return Search(list(chosen), self.steps, 1, "size reached", drivers=chosen)

    def procedure_1(self) -> Search:
        """The best gene given those before it, whose variants stay as they were chosen."""
        size = min(self.options.size or DEFAULT_SIZE, self.count)
        chosen: dict[int, list[int]] = {}
        while len(chosen) < size and self.model.df >= MIN_DF:
            best = self._screen(len(chosen) + 1, chosen, 1)
            self._enter(best.values())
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
            self._restart(kept.values())
            if self.model.df < MIN_DF:
                ending = "model full"
                break
        return penalized.report(rounds, self.steps, ending, converged=ending == "stable")

    def _screen(self, number: int, skip: Collection[int], count: int) -> dict[int, list[int]]:
        """The best genes with their variants, recorded as additions of this round."""
        best = self.ranking.best(self.run.core, self.model, list(skip), count, self.options.seed)
        self.steps += [Step(number, "add", gene, score=score) for gene, score, _ in best]
        return {gene: variants for gene, _, variants in best}

    def _restart(self, genes: Iterable[Iterable[int]]) -> None:
        self.model = empty_model(self.trait, self.null, self.null.residual)
        self._enter(genes)

    def _enter(self, genes: Iterable[Iterable[int]]) -> None:
        for variants in genes:
            self.model.add_whole(self.run.core, list(variants))
