name: Label texts
description: Three people label each text. Their votes become one label with a confidence, and the labels are counted.
blocks:
  ask:
    type: do
    params:
      title: Feelings in short texts
      instructions: Read each message, and choose the feeling that it mainly shows.
      task:
        - {show: text, column: text}
        - {ask: choice, name: label, question: How does the writer feel?, options: [positive, neutral, negative]}
  labels:
    type: aggregate
    after: [ask]
  counts:
    type: chart
    after: [labels]
    params: {kind: bar, x: label}
