description: Turn an uploaded CSV or Excel file into a report with each column's figures and a chart.
keywords: analyze analyse analysis csv excel spreadsheet chart statistics
spec:
  goal: Analyze a table and write a report with a chart
  inputs:
    path: {type: string, minLength: 1, description: The name of an uploaded .csv or .xlsx file}
    group_by: {type: string, default: "", description: "The column to group by. Empty: the one with the fewest categories"}
    value: {type: string, default: "", description: "The column to add up. Empty: the last that holds numbers"}
    sheet: {type: string, default: "", description: "Empty: the first sheet with a table"}
    header_row: {type: [integer, "null"], minimum: 0, default: null, description: "Only needed if the header isn't found; 0 for none"}
    encoding: {type: string, default: utf-8}
    decimal: {enum: [null, ".", ","], default: null, description: Only needed if the file leaves the decimal mark open}
    dates: {enum: [null, dmy, mdy, text], default: null, description: Only needed if it leaves the order in dates open}
  steps:
    - id: figures
      description: Read the table and work out its figures
      tool: summarize_table
      args:
        path: "{{ inputs.path }}"
        group_by: "{{ inputs.group_by }}"
        value: "{{ inputs.value }}"
        sheet: "{{ inputs.sheet }}"
        header_row: "{{ inputs.header_row }}"
        encoding: "{{ inputs.encoding }}"
        decimal: "{{ inputs.decimal }}"
        dates: "{{ inputs.dates }}"
    - id: picture
      description: Draw the chart
      tool: chart
      args:
        title: "{{ figures.groups.title }}"
        labels: "{{ figures.groups.labels }}"
        values: "{{ figures.groups.values }}"
    - id: report
      description: Write up the figures
      tool: execute_code
      args:
        code: |
          import re

          def shown(value):
              if isinstance(value, (int, float)):
                  return f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 else f"{value:.3g}"
              return re.sub(r"([\\|*`<\[\]])", r"\\\1", " ".join(value.split()))

          def table(header, rows):
              return ["| " + " | ".join(shown(cell) for cell in row) + " |" for row in [header, ["---"] * len(header)] + rows]

          figures, groups = {{ figures }}, {{ figures.groups }}
          keys = ["name", "type", "missing", "distinct", "min", "max", "mean", "median", "sum"]
          lines = ["# " + shown({{ inputs.path }}), "", f"{figures['count']:,} rows, {len(figures['columns'])} columns.", ""]
          lines += ["## " + shown(groups["title"]), "", "The chart is in " + {{ picture.path }} + ".", ""]
          lines += table(["Group", "Total"], [list(pair) for pair in zip(groups["labels"], groups["values"])])
          lines += ["", "## Columns", ""]
          lines += table([key.title() for key in keys], [[column.get(key, "") for key in keys] for column in figures["columns"]])
          if figures["notes"]:
              lines += ["", "## Notes", ""] + ["- " + shown(note) for note in figures["notes"]]
          "\n".join(lines)
    - id: save
      description: Save the report
      tool: write_file
      args: {path: report.md, content: "{{ report }}"}
  output: "{{ report }}"
