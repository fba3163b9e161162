name: report
description: Waits for every producer of “all data”, and names none of them.
blocks:
  processAll:
    type: lambda
    requires: [all data]
    params:
      code: |
        imports = input["all data"]
        return [{"import": name, "visits": sum(row["visits"] for row in rows)} for name, rows in imports.items()]
