name: source2
description: Imports one day of data2, which is also a part of “all data”, and processes it.
blocks:
  import2:
    type: lambda
    produces: [data2, all data]
    params:
      code: |
        return [{"date": "{{ date }}", "source": 2, "visits": 20 * hour} for hour in range(1, 4)]
  process2:
    type: lambda
    requires: [data2]
    params:
      code: |
        return max(row["visits"] for row in input["data2"]["import2"])
