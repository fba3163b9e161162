"""Bradley-Terry: a score for each contestant, such that the log odds of one beating another are their difference.

R. A. Bradley and M. E. Terry (1952), "Rank analysis of incomplete block designs: I. The method of paired comparisons",
Biometrika 39(3/4), 324-345. A wide normal prior keeps the score of somebody who never lost finite, and centres groups
that never met on 0. The fit is Newton's method, on a table of all pairs or, where few of them met, on a list.
"""

from functools import partial

import numpy as np

from workflows.inference.votes import Codes, Floats, sums

PRIOR_PRECISION = 0.1  # a standard deviation of about 3 in log odds
TOLERANCE = 0.01  # on the last step, which leaves an error far smaller
MAX_ITERATIONS = 100
FEW = 200  # contestants, among whom a table is quicker


def bradley_terry(winner: Codes, loser: Codes, times: Floats, contestants: int) -> Floats:
    """A draw is half a win for each side."""
    if contestants <= FEW:
        wins = sums(winner * contestants + loser, times, contestants**2).reshape(contestants, contestants)
        won, lost = wins.sum(axis=1), wins.sum(axis=0)
        newton_step = partial(_step_by_table, wins + wins.T, won)
    else:
        won, lost = sums(winner, times, contestants), sums(loser, times, contestants)
        newton_step = partial(_step_by_list, winner, loser, times)
    score = np.log((won + 1) / (lost + 1))
    score -= score.mean()
    for _ in range(MAX_ITERATIONS):
        step = newton_step(score)
        longest = np.abs(step).max()
        score += step / max(longest / 2, 1)
        if longest < TOLERANCE:
            break
    return score


def _chance(lead: Floats) -> Floats:
    return (1 + np.tanh(lead / 2)) / 2


def _step_by_table(met: Floats, won: Floats, score: Floats) -> Floats:
    chance = _chance(score[:, None] - score)
    expected = met * chance
    hessian = expected * (chance - 1)
    hessian.flat[:: len(score) + 1] += PRIOR_PRECISION - hessian.sum(axis=1)
    return np.asarray(np.linalg.solve(hessian, won - expected.sum(axis=1) - PRIOR_PRECISION * score), float)


def _step_by_list(winner: Codes, loser: Codes, times: Floats, score: Floats) -> Floats:
    """Roughly, by conjugate gradients with the diagonal as preconditioner."""
    size = len(score)

    def net(amounts: Floats) -> Floats:
        return sums(winner, amounts, size) - sums(loser, amounts, size)

    upset = _chance(score.take(loser) - score.take(winner))
    surprise = times * upset
    residual, information = net(surprise) - PRIOR_PRECISION * score, surprise * (1 - upset)
    diagonal = sums(winner, information, size) + sums(loser, information, size) + PRIOR_PRECISION
    step, direction = np.zeros(size), residual / diagonal
    start = left = (residual * direction).sum()
    for _ in range(MAX_ITERATIONS):
        if left <= start * 1e-3:
            break
        bent = net(information * (direction.take(winner) - direction.take(loser))) + PRIOR_PRECISION * direction
        length = left / (direction * bent).sum()
        step, residual = step + length * direction, residual - length * bent
        before, left = left, (residual**2 / diagonal).sum()
        direction = residual / diagonal + left / before * direction
    return step - (score + step).mean()  # the prior alone fixes the mean, too weakly for a rough step to find it
