name: Write, then review
description: People write a headline for each story, others judge the headlines, and only the accepted ones are kept.
blocks:
  write:
    type: do
    params:
      title: Write a headline
      votes_per_item: 2
      task:
        - {show: text, column: story}
        - {ask: text, name: headline, question: Write a headline of up to ten words.}
  candidates:
    type: lambda
    after: [write]
    params:
      code: |
        # Each headline is an item of its own in the review.
        return [
            {"story_id": row["item"], "story": row["story"], "headline": row["headline"]}
            for row in input["write"]
        ]
  review:
    type: do
    after: [candidates]
    params:
      title: Review headlines
      task:
        - {show: text, column: story}
        - {show: text, column: headline}
        - {ask: choice, name: label, question: Is the headline true to the story?, options: ["yes", "no"]}
  verdicts:
    type: aggregate
    after: [review]
  accepted:
    type: filter
    after: [verdicts]
    params:
      conditions: [{column: label, value: "yes"}]
