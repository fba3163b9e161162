name: Check against known labels
description: A pilot on items whose labels you know. It gives the accuracy of the crowd's labels, and of each person.
blocks:
  pilot sample:
    type: sample
    params: {size: 50}
  ask:
    type: do
    after: [pilot sample]
    params:
      title: Fact or opinion?
      votes_per_item: 5
      task:
        - {show: text, column: sentence}
        - {ask: choice, name: label, question: Does this state a fact or an opinion?, options: [fact, opinion]}
  labels:
    type: aggregate
    after: [ask]
  accuracy:
    type: lambda
    after: [labels]
    params:
      code: |
        rows = input["labels"]
        right = [row for row in rows if row["label"] == row["known"]]
        return [{"items": len(rows), "accuracy": len(right) / len(rows)}]
  marked answers:
    type: lambda
    after: [ask]
    params:
      code: |
        return [{"worker": row["worker"], "right": int(row["label"] == row["known"])} for row in input["ask"]]
  each person:
    type: summarise
    after: [marked answers]
    params:
      group_by: [worker]
      summaries: [{function: count, name: answers}, {function: mean, column: right, name: accuracy}]
notes:
  - text: Simulated people do not read the sentences, so a rehearsal's accuracy is near chance.
    position: [0, -150]
