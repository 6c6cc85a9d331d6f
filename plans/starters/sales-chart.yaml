description: Save a small table, total it by region and draw a chart that you can open from the run's page.
example: true
spec:
  goal: Total the sales of each region and chart them
  inputs:
    csv:
      type: string
      description: A table with the columns region and amount
      default: |
        month,region,amount
        January,North,1200.50
        January,South,830
        January,West,410.25
        February,North,990
        February,South,1410.75
        February,West,655
  steps:
    - id: table
      description: Save the table
      tool: write_file
      args: {path: sales.csv, content: "{{ inputs.csv }}"}
    - id: figures
      description: Add up each region
      tool: summarize_table
      args: {path: "{{ table.path }}", group_by: region, value: amount}
    - id: picture
      description: Draw the chart
      tool: chart
      args: {title: Sales by region, labels: "{{ figures.groups.labels }}", values: "{{ figures.groups.values }}"}
    - id: share
      description: Work out the leader's share
      tool: calculate
      args: {expression: "round(100 * {{ figures.groups.values[0] }} / sum({{ figures.groups.values }}), 1)"}
  output: "{{ figures.groups.labels[0] }} leads with {{ share }}% of sales. The chart is in {{ picture.path }}."
