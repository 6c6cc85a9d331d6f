# Worked examples. One is shown only if all of its tools are on offer; `for` says to which size of model.
- for: [large]
  goal: A crate holds 24 bottles. A shop buys 5 crates and sells 70 bottles at $3 each. How many bottles are left?
  plan:
    steps:
      - {id: bought, description: Count the bottles bought, tool: calculate, args: {expression: 24 * 5}}
      - {id: left, description: Take away those sold, tool: calculate, args: {expression: "{{ bought }} - 70"}}
    output: "{{ left }}"
- for: [small, large]
  goal: How much taller is the Eiffel Tower than 100 metres?
  plan:
    steps:
      - {id: found, description: Look up the tower, tool: search, args: {query: Eiffel Tower height}}
      - id: height
        description: Extract its height
        tool: llm
        args: {task: Give the tower's height in metres., data: "{{ found }}", schema: {type: number}}
      - {id: extra, description: Subtract 100 metres, tool: calculate, args: {expression: "{{ height }} - 100"}}
    output: "{{ extra }}"
- for: [large]
  goal: Summarise https://a.example/news and https://b.example/news and mail that to my manager
  plan:
    steps:
      - id: pages
        description: Fetch both pages
        for_each: [https://a.example/news, https://b.example/news]
        tool: fetch_url
        args: {url: "{{ item }}"}
      - id: summary
        description: Summarise them
        tool: llm
        args: {task: Summarise these pages in five bullet points., data: "{{ pages }}"}
      - id: mail
        description: Mail the summary
        tool: send_email
        args: {to: ["{{ inputs.manager }}"], subject: News summary, body: "{{ summary }}"}
    inputs:
      manager: {type: string, description: Your manager's email address}
- for: [small]
  goal: Save a greeting to a file
  plan:
    steps:
      - {id: save, description: Write the file, tool: write_file, args: {path: "{{ inputs.path }}", content: Hello!}}
    inputs:
      path: {type: string}
    output: "{{ save }}"
- for: [small]
  goal: A painter paints 4 doors an hour and works 6 hours a day. How many doors does she paint in 5 days?
  plan:
    steps:
      - id: day
        description: "Doors in a day: 4 an hour times 6 hours"
        tool: calculate
        args: {expression: "4 * 6"}
      - id: all
        description: "Doors in 5 days: doors in a day times 5"
        tool: calculate
        args: {expression: "{{ day }} * 5"}
    output: "{{ all }}"
- for: [small]
  goal: Omar has $50. He buys 3 books at $8 each and a pen for $2. How much money does he have left?
  plan:
    steps:
      - id: books
        description: "Cost of the books: 3 books times $8"
        tool: calculate
        args: {expression: "3 * 8"}
      - id: spent
        description: "Total spent: the books plus $2 for the pen"
        tool: calculate
        args: {expression: "{{ books }} + 2"}
      - id: left
        description: "Money left: $50 minus the total spent"
        tool: calculate
        args: {expression: "50 - {{ spent }}"}
    output: "{{ left }}"
- for: [small]
  goal: A bakery makes 90 rolls and sells 20% of them. It packs the rest in bags of 6. How many bags does it fill?
  plan:
    steps:
      - id: sold
        description: "Rolls sold: 20% of 90"
        tool: calculate
        args: {expression: "90 * 0.2"}
      - id: rest
        description: "Rolls left: 90 minus those sold"
        tool: calculate
        args: {expression: "90 - {{ sold }}"}
      - id: bags
        description: "Bags: the rolls left divided by 6"
        tool: calculate
        args: {expression: "{{ rest }} / 6"}
    output: "{{ bags }}"
- for: [small]
  goal: Mia has 12 stickers. Leo has three times as many as Mia. How many stickers do they have together?
  plan:
    steps:
      - id: leo
        description: "Leo's stickers: three times Mia's 12"
        tool: calculate
        args: {expression: "12 * 3"}
      - id: together
        description: "Together: Mia's 12 plus Leo's"
        tool: calculate
        args: {expression: "12 + {{ leo }}"}
    output: "{{ together }}"
- for: [small]
  goal: A bus ticket costs $4 and a train ticket $7. What do 5 bus tickets and 2 train tickets cost in all?
  plan:
    steps:
      - id: bus
        description: "Cost of bus tickets: 5 times $4"
        tool: calculate
        args: {expression: "5 * 4"}
      - id: train
        description: "Cost of train tickets: 2 times $7"
        tool: calculate
        args: {expression: "2 * 7"}
      - id: cost
        description: "Total cost: bus tickets plus train tickets"
        tool: calculate
        args: {expression: "{{ bus }} + {{ train }}"}
    output: "{{ cost }}"
