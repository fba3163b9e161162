name: Find, fix, verify
description: One crowd marks wordy passages, a second rewrites them, and a third checks the rewrites. Nobody judges their own work.
blocks:
  find:
    type: do
    position: [0, 0]
    params:
      title: Find wordy passages
      group: editors
      votes_per_item: 5
      items_per_page: 3
      task:
        - {ask: highlight, name: label, column: text, question: Mark the words that could be said more briefly., max_marks: 2}
  agreed passages:
    type: aggregate
    position: [300, 0]
    after: [find]
  passages:
    type: lambda
    position: [600, 0]
    after: [agreed passages]
    params:
      code: |
        # Each passage that most finders marked is an item of its own.
        return [
            {"text_id": row["item"], "text": row["text"], "passage": mark["text"], "start": mark["start"], "end": mark["end"]}
            for row in input["agreed passages"]
            for mark in row["label"] or []
        ]
  fix:
    type: do
    position: [0, 170]
    after: [passages]
    params:
      title: Shorten passages
      group: editors
      items_per_page: 3
      task:
        - {show: text, column: text}
        - {show: text, column: passage, caption: Passage}
        - {ask: text, name: rewrite, question: Write a shorter passage to go in its place., max_length: 200}
  rewrites:
    type: lambda
    position: [300, 170]
    after: [fix]
    params:
      code: |
        # Equal rewrites are checked once.
        found = {}
        for row in input["fix"]:
            text, rewrite = row["text"], row["rewrite"].strip()
            found[(row["item"], rewrite)] = {
                "text_id": row["text_id"], "text": text, "start": row["start"], "end": row["end"], "rewrite": rewrite,
                "edited": text[: row["start"]] + rewrite + text[row["end"] :],
            }
        return list(found.values())
  verify:
    type: do
    position: [0, 340]
    after: [rewrites]
    params:
      title: Check edits
      group: editors
      votes_per_item: {min: 2, max: 5}
      task:
        - {show: side_by_side, left: text, right: edited, left_caption: Before, right_caption: After}
        - {ask: choice, name: label, question: "Is it shorter and correct, with the same meaning?", options: ["yes", "no"]}
  verdicts:
    type: aggregate
    position: [300, 340]
    after: [verify]
  edited texts:
    type: lambda
    position: [600, 340]
    after: [verdicts, agreed passages]
    params:
      code: |
        # Each passage gets its surest accepted rewrite. The last goes in first, so that the others keep their places.
        best = {}
        for row in sorted(input["verdicts"], key=lambda row: row["confidence"]):
            if row["label"] == "yes":
                best.setdefault(row["text_id"], {})[row["start"]] = row
        texts = []
        for row in input["agreed passages"]:
            edited, fixes = row["text"], best.get(row["item"], {})
            for start in sorted(fixes, reverse=True):
                edited = edited[:start] + fixes[start]["rewrite"] + edited[fixes[start]["end"] :]
            texts.append({"item": row["item"], "text": row["text"], "edited": edited, "edits": len(fixes)})
        return texts
notes:
  - text: The three tasks share one group, which gives them one link and keeps each person to one of them.
    position: [0, -150]
    size: [500, 65]
