name: source1
description: Imports one day of data1, which is also a part of “all data”, and processes it.
blocks:
  import1:
    type: lambda
    produces: [data1, all data]
    params:
      code: |
        return [{"date": "{{ date }}", "source": 1, "visits": 10 * hour} for hour in range(1, 4)]
  process1:
    type: lambda
    requires: [data1]
    params:
      code: |
        return max(row["visits"] for row in input["data1"]["import1"])
