name: Screen papers for a review
description: People read each abstract until its decision is settled. You read in full only the included and the unsure.
blocks:
  screen:
    type: do
    params:
      title: Screen abstracts
      instructions: |
        We are reviewing whether exercise improves adults' sleep. **Include** a paper only if all three hold:

        1. It is a randomised trial.
        2. It gives adults a programme of exercise.
        3. It measures their sleep.

        If the abstract does not say, include it.
      votes_per_item: {min: 2, max: 7}
      items_per_page: 4
      task:
        - {show: text, column: title, heading: true}
        - {show: text, column: abstract}
        - {ask: choice, name: label, question: Does this paper belong in the review?, options: [include, exclude]}
      quality:
        gold_column: known
        training: 2
        gold_every: 3
        gold_before_judging: 4
  decisions:
    type: aggregate
    after: [screen]
  read in full:
    type: filter
    after: [decisions]
    params:
      match: any
      conditions:
        - {column: label, value: include}
        - {column: confidence, operator: less_than, value: 0.8}
  votes needed:
    type: chart
    after: [decisions]
    params: {kind: bar, x: votes, series: label, title: Papers by the votes that they took}
  gold accuracy:
    type: evaluate
    after: [screen.gold]
    params: {truth: known}
notes:
  - text: >-
      The sample abstracts are made up, and their known decisions are model-labelled. Upload your own, and fill
      “known” for ten or more that your team has decided.
    position: [0, -110]
    size: [500, 85]
