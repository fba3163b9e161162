name: Sort the comments
description: Three people read each comment. Sure labels are charted by branch, and unsure ones are set aside.
blocks:
  worth reading:
    type: lambda
    cache: true
    params:
      code: |
        comments = [row for row in input["default"] if len(row["comment"]) > 10]
        print(f"Kept {len(comments)} of {len(input['default'])} comments")
        return comments
  ask the crowd:
    type: do
    after: [worth reading]
    params:
      title: Sort comments about a library
      instructions: Read each comment, and choose what its writer mainly wants to say.
      votes_per_item: 3
      items_per_page: 3
      task:
        - {show: text, column: comment}
        - {ask: choice, name: label, question: What kind of comment is this?, options: [praise, complaint, suggestion]}
  labels:
    type: aggregate
    after: [ask the crowd]
  busiest people:
    type: lambda
    after: [ask the crowd]
    params:
      language: javascript
      code: |
        const answers = new Map();
        for (const { worker } of input["ask the crowd"]) answers.set(worker, (answers.get(worker) ?? 0) + 1);
        return [...answers].map(([worker, count]) => ({ worker, count })).sort((a, b) => b.count - a.count);
  triage:
    type: route
    after: [labels]
    params:
      rules:
        - port: unsure
          conditions: [{column: confidence, operator: less_than, value: 0.8}]
      otherwise: sure
  for a second look:
    type: select
    after: [triage.unsure]
    params:
      columns: [comment, label, confidence]
  by branch:
    type: chart
    after: [triage.sure]
    params: {kind: bar, x: branch, series: label}
