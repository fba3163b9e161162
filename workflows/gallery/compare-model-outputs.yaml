name: Compare model outputs
description: People pick the better of two replies without knowing which system wrote them. The systems get a league table.
blocks:
  judge:
    type: do
    position: [0, 90]
    params:
      title: Which reply is better?
      instructions: Read the request and both replies. Choose the one that is more correct and more useful, not the longer one.
      votes_per_item: 7
      items_per_page: 3
      task:
        - {show: text, column: prompt, caption: Request}
        - {ask: pairwise, name: label, question: Which reply is better?, first: first_reply, second: second_reply, tie: true}
  winners:
    type: aggregate
    position: [290, 0]
    after: [judge]
    params: {contestants: [first_system, second_system]}
  league table:
    type: chart
    position: [580, 72]
    after: [winners.scores]
    params: {kind: bar, x: contestant, y: score, title: Bradley-Terry scores}
  reliability:
    type: agreement
    position: [290, 190]
    after: [judge]
notes:
  - text: >-
      Give one row for each prompt and pair of systems. Sides are shuffled for each person. The sample replies are made
      up, and simulated people do not read them.
    position: [0, -120]
    size: [500, 85]
