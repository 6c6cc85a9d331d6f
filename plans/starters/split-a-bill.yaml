description: Add a tip to a restaurant bill, share it out and write a note of who owes what.
example: true
spec:
  goal: Split a restaurant bill, with a tip, by what each person ordered
  inputs:
    orders:
      type: object
      description: What each person's order cost
      additionalProperties: {type: number, minimum: 0}
      minProperties: 1
      default: {Ada: 31.5, Grace: 24, Linus: 18.9}
    tip_percent: {type: number, minimum: 0, maximum: 100, default: 15}
  steps:
    - id: people
      description: List each person with their order
      tool: execute_code
      args: {code: "[{'name': name, 'cost': cost} for name, cost in {{ inputs.orders }}.items()]"}
    - id: shares
      description: Add the tip to each order, all at once
      for_each: "{{ people }}"
      tool: calculate
      args: {expression: "round({{ item.cost }} * (1 + {{ inputs.tip_percent }} / 100), 2)"}
    - id: total
      description: Add up the shares
      tool: calculate
      args: {expression: "round(sum({{ shares }}), 2)"}
    - id: note
      description: Put it into words
      tool: execute_code
      args:
        code: |
          lines = [f"- {person['name']} pays {share:.2f}" for person, share in zip({{ people }}, {{ shares }})]
          total = {{ total }}
          "\n".join([f"The bill comes to {total:.2f} with the tip.", ""] + lines)
    - id: save
      description: Save the note
      tool: write_file
      args: {path: bill.md, content: "{{ note }}"}
  output: "{{ note }}"
