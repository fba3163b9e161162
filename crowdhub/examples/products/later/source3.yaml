name: source3
description: A third producer of “all data”. Saving it makes processAll wait for three imports, with no edit there.
blocks:
  check:
    type: approval
    params:
      question: Has the third source delivered its data for {{ date }}?
  import3:
    type: lambda
    after: [check]
    produces: [data3, all data]
    params:
      code: |
        return [{"date": "{{ date }}", "source": 3, "visits": 30 * hour} for hour in range(1, 4)]
