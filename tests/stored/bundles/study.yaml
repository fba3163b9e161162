# How the bundles here were made. Add one for each new version of the format, and never make one again:
#   crowdhub run study.yaml --items items.csv --simulate --seed 3 --date 2027-01-04
#   crowdhub bundle 1 format-1.zip
name: Cats
parameters: {least: 0.6}
blocks:
  short:
    type: lambda
    params:
      code: return [row for row in input["default"] if len(row["text"]) < 30]
  ask:
    type: do
    after: [short]
    params:
      votes_per_item: {min: 2, max: 5}
      quality: {gold_column: label_gold, gold_every: 2}
      task:
        - {show: text, column: text}
        - {ask: choice, name: label, question: "Is it a cat?", options: ["yes", "no"]}
  check: {type: approval, after: [ask]}
  labels: {type: aggregate, after: [check], params: {method: majority}}
  count:
    type: lambda
    after: [labels]
    params:
      values: {least: "{{ params.least }}", day: "{{ date }}"}
      code: |
        return {"day": input["day"], "sure": len([r for r in input["labels"] if r["confidence"] >= input["least"]])}
