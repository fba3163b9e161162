name: Second opinion
description: Ask three people first, and pay for five more only where they disagree.
blocks:
  first round:
    type: do
    params:
      title: Is this advertising?
      task: &task
        - {show: text, column: post}
        - {ask: choice, name: label, question: Is this post trying to sell something?, options: ["yes", "no"]}
  first labels:
    type: aggregate
    after: [first round]
    params: {method: majority}
  triage:
    type: route
    after: [first labels]
    params:
      rules:
        - port: disputed
          conditions: [{column: confidence, operator: less_than, value: 0.9}]
      otherwise: agreed
  disputed posts:
    type: select
    after: [triage.disputed]
    params: {columns: [item, post]}
  second round:
    type: do
    after: [disputed posts]
    params: {title: "Is this advertising?", votes_per_item: 5, task: *task}
  second labels:
    type: aggregate
    after: [second round]
    params: {method: majority}
  all labels:
    type: concatenate
    after: [triage.agreed, second labels]
