description: Total some expenses and, as they pass the limit, wait at a gate until you approve the claim.
example: true
spec:
  goal: File an expense claim, asking for approval if it is over the limit
  inputs:
    expenses: {type: array, items: {type: number, minimum: 0}, default: [189.9, 64.2, 12.5]}
    limit: {type: number, default: 200}
  steps:
    - id: total
      description: Add up the expenses
      tool: calculate
      args: {expression: "round(sum({{ inputs.expenses }}), 2)"}
    - id: today
      description: Note the date
      tool: current_time
    - id: large
      description: Over the limit, ask a person
      when: "{{ total }} > {{ inputs.limit }}"
      approval: true
      tool: value
      args: {value: "{{ total }}, approved by a person"}
    - id: small
      description: Within the limit, just accept it
      when: "{{ total }} <= {{ inputs.limit }}"
      tool: value
      args: {value: "{{ total }}, within the limit"}
    - id: file
      description: File the claim
      tool: write_file
      args: {path: claim.txt, content: "Claim of {{ today.date }}: {{ large ?? small }}."}
  output: "Filed a claim for {{ large ?? small }}."
