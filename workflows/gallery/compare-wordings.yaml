name: Compare two wordings
description: An experiment between subjects. Each person sees one wording of the question, and the answers are compared.
blocks:
  asked if safe:
    type: do
    params:
      title: Everyday risks
      group: wording
      votes_per_item: 5
      task:
        - {show: text, column: activity}
        - ask: choice
          name: label
          question: Is this safe?
          options: [{value: safe, label: "Yes"}, {value: risky, label: "No"}]
  asked if risky:
    type: do
    params:
      title: Everyday risks
      group: wording
      votes_per_item: 5
      task:
        - {show: text, column: activity}
        - ask: choice
          name: label
          question: Is this risky?
          options: [{value: risky, label: "Yes"}, {value: safe, label: "No"}]
  answers:
    type: concatenate
    after: [asked if safe, asked if risky]
  by wording:
    type: chart
    after: [answers]
    params: {kind: bar, x: condition, series: label}
