name: Models first, then people
description: Ask two models about every item, and pay people only where the models disagree or give no answer.
blocks:
  reviews:
    type: select
  models:
    type: do
    after: [reviews]
    params:
      platform: model
      model: [first-model, second-model]
      task: &task
        - {show: text, column: review}
        - {ask: choice, name: label, question: Would this guest come back?, options: ["yes", "no"]}
  model labels:
    type: aggregate
    after: [models]
    params: {method: majority}
  agreed:
    type: filter
    after: [model labels]
    params:
      conditions:
        - {column: confidence, operator: at_least, value: 1}
        - {column: votes, operator: at_least, value: 2}
  disputed:
    type: join
    after: [reviews, agreed]
    params: {key: id, right_key: item, how: left_only}
  people:
    type: do
    after: [disputed]
    params: {title: "Would this guest come back?", task: *task}
  people's labels:
    type: aggregate
    after: [people]
    params: {method: majority}
  all labels:
    type: concatenate
    after: [agreed, people's labels]
