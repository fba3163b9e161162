"""Majority vote: the label that most workers gave, with their share of the votes as its confidence."""

from workflows.inference.votes import Estimate, Votes, choose


def majority(votes: Votes) -> Estimate:
    return choose(*votes.tally())
