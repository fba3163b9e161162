name: Compare two task designs
description: A study between subjects, with consent, a quota, gold items and an attention check. Does showing the headline change accuracy or time?
blocks:
  text alone:
    type: do
    params:
      title: Reading reviews
      group: headline
      instructions: Read each review, and say whether its writer would buy the product again.
      votes_per_item: 12
      items_per_page: 4
      task:
        - {show: text, column: review}
        - {ask: choice, name: label, question: "Would they buy it again?", options: ["yes", "no"]}
      study:
        consent: |
          You will read short product reviews. We keep your answers and your age group under a pseudonym.

          You may stop at any time.

          **Replace this with the text that your ethics board approved.**
        questions:
          - {ask: choice, name: age, question: "How old are you?", options: [under 18, 18 to 39, 40 or over]}
        admit:
          - {column: age, operator: "!=", value: under 18}
        quotas:
          - {question: age, max: 20}
        debrief: Some people saw each review's headline and some did not. We compare their answers.
      quality:
        gold_column: known
        training: 1
        gold_every: 3
        gold_before_judging: 3
        attention_checks:
          - {question: "To show that you are reading, choose “blue”.", options: [red, blue, green], answer: blue}
  with headline:
    type: do
    params:
      title: Reading reviews
      group: headline
      instructions: Read each review, and say whether its writer would buy the product again.
      votes_per_item: 12
      items_per_page: 4
      task:
        - {show: text, column: headline}
        - {show: text, column: review}
        - {ask: choice, name: label, question: "Would they buy it again?", options: ["yes", "no"]}
      quality:
        gold_column: known
        training: 1
        gold_every: 3
        gold_before_judging: 3
        attention_checks:
          - {question: "To show that you are reading, choose “blue”.", options: [red, blue, green], answer: blue}
      simulation: {seconds: 14}
  labels:
    type: aggregate
    after: [text alone, with headline]
  accuracy:
    type: evaluate
    after: [labels]
  reliability:
    type: agreement
    after: [text alone, with headline]
  difference:
    type: compare
    after: [text alone, with headline]
    params: {measures: [correct, seconds], baseline: text alone}
notes:
  - text: >-
      The sample's “truth” and “known” are model-labelled. Simulated people do not read, so a rehearsal's accuracy is near
      chance. They are set to be slower with the headline, which “difference” should find.
    position: [0, -180]
    size: [560, 85]
