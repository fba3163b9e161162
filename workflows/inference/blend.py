"""`auto` for choices: several models of the crowd, blended by how well each predicts items that it has not seen.

Y. Yao, A. Vehtari, D. Simpson and A. Gelman (2018), "Using stacking to average Bayesian predictive distributions",
Bayesian Analysis 13(3), 917-1007. The models run from one that lets every worker differ on every class to one that is
nearly a majority vote, so a crowd is modelled in as much detail as its answers can support.
"""

from dataclasses import replace

import numpy as np

from workflows.inference.dawid_skene import DawidSkene, Priors, is_within_limits
from workflows.inference.fits import Fit
from workflows.inference.one_coin import one_coin
from workflows.inference.skills import WORKER_ANSWERS, class_shares, crowd_accuracy, posterior
from workflows.inference.votes import UNKNOWN, Floats, Votes, sums

MODELS = {
    "Dawid-Skene with weak priors": Priors(by_class=1, by_worker=2),
    "Dawid-Skene with firm priors": Priors(by_class=4, by_worker=4),
    "one accuracy for each worker": Priors(by_class=40, by_worker=4),
    "workers nearly alike": Priors(by_class=1000, by_worker=40),
}
MAX_WORK = 25_000_000  # classes * answers
ITERATIONS = 50
RESERVE = "accuracies from known answers alone"
RESERVE_WEIGHT = 0.02  # it wastes most answers, so it needs clear evidence that the others are misled
SLIP = 0.05  # a known truth may itself be wrong


def blend(votes: Votes) -> Fit:
    if not is_within_limits(votes, most_work=MAX_WORK):
        return replace(one_coin(votes), description="the one-coin model, as there are too many labels for a blend")
    candidates = votes.tally.label, votes.tally.item
    models = [DawidSkene(votes, priors) for priors in MODELS.values()]
    beliefs = [model.fit() for model in models]
    chances, held_out, likelihoods = [belief[candidates] for belief in beliefs], [], []
    for model, belief in zip(models, beliefs, strict=True):
        # An item also echoes in its workers' other items, most in a detailed model. The plainest one damps that.
        cautious, likelihood = model.hold_out((belief + beliefs[-1]) / 2)
        held_out.append(cautious[candidates])
        likelihoods.append(likelihood[votes.teaches])
    weights, names = stack(np.array(likelihoods)), list(MODELS)
    if len(votes.known):
        reserve = _by_known_answers(votes)
        chances, held_out, names = [*chances, reserve], [*held_out, reserve], [*names, RESERVE]
        weights = _tested(np.append(weights, RESERVE_WEIGHT), votes, held_out)
    parts = sorted(zip(weights.round(2).tolist(), names, strict=True), reverse=True)
    description = "a blend of " + ", ".join(f"{name} ({weight:.0%})" for weight, name in parts if weight)
    return Fit(np.average(chances, 0, weights), description, held_out=lambda: np.average(held_out, 0, weights))


def _by_known_answers(votes: Votes) -> Floats:
    """The candidates' chances, where only the other items with a known truth say how good a worker is."""
    truth = votes.truth[votes.item]
    right, seen = votes.weight * (truth == votes.label), votes.weight * (truth != UNKNOWN)
    others = [sums(votes.worker, own)[votes.worker] - own for own in (right, seen)]
    accuracy = (others[0] + WORKER_ANSWERS * crowd_accuracy(right, seen)) / (others[1] + WORKER_ANSWERS)
    return posterior(votes, np.log(accuracy * (votes.classes - 1) / (1 - accuracy)), class_shares(votes))


def _tested(weights: Floats, votes: Votes, held_out: list[Floats]) -> Floats:
    """By Bayes' rule, from the chance that each model gave each known truth.

    A model that has fallen for workers who copy each other predicts the answers very well, and only truths expose it.
    """
    is_truth = votes.truth[votes.tally.item] == votes.tally.label
    scores = np.log(weights) + np.log(SLIP + (1 - SLIP) * np.array(held_out)[:, is_truth]).sum(axis=1)
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def stack(log_likelihoods: Floats) -> Floats:
    """The mixture of models (rows) that best predicts the items (columns), with one imagined item for each model."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(ITERATIONS):
        # Not `@`, whose rounding may depend on the number of threads.
        weights = weights * np.einsum("mi,i->m", likelihoods, 1 / np.einsum("m,mi->i", weights, likelihoods)) + 1
        weights /= weights.sum()
    return weights
